"""What differs between InferenceX's layouts, on paths and plain data. `config/` builds on it."""
