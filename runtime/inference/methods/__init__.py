"""One module for each method of `Infer`."""
