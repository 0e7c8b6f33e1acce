"""Python emission, in direct, continuation-passing and staged style."""
