"""Pinned inputs and reference outputs, as ONNX text. `pytest --update-golden` writes them."""
