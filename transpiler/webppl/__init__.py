"""The WebPPL front end: esprima's tree, lowered to the core form."""
