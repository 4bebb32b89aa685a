from onnx_conformance.optimizers.interface import DEFAULT_TIMEOUT, Optimizer  # noqa: F401
