"""What emitted Python runs on: values, the library, distributions and inference."""
