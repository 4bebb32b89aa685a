"""Any optimizer, run in a worker process of its own."""

from onnx_conformance.optimizers.isolated import Optimizer, OptimizerFailed, open_optimizer
from onnx_conformance.optimizers.spec import KNOWN_OPTIMIZERS

__all__ = ["KNOWN_OPTIMIZERS", "Optimizer", "OptimizerFailed", "open_optimizer"]
