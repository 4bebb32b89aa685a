"""Runs a model in onnxruntime, whole or node by node, and survives its crashes."""
