"""The ONNX text in which goldens are stored: exact, stable, and short for large tensors."""
