"""Every format that is InferenceX's: matrix rows, generator arguments and result rows."""
