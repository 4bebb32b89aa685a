"""A folder for each fault, which shows it without this package."""

from onnx_conformance.reproducer.folder import reproducer_files, store_reproducer

__all__ = ["reproducer_files", "store_reproducer"]
