"""Whether `compare` finds mechanical mutants of onnx's own node tests, with no inputs given."""
