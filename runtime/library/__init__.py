"""The names that a program finds already defined."""
