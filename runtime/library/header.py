"""The rest of WebPPL's standard header."""
