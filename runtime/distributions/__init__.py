"""The distributions, one declaration each."""
