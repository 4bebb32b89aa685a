"""A folder for each fault, which shows it without this package."""

from onnx_conformance.reproducer.folder import check_outputs, reproducer_files, store_reproducer

__all__ = ["check_outputs", "reproducer_files", "store_reproducer"]
