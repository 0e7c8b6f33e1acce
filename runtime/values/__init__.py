"""JavaScript's values, and the operations that the language defines on them."""
