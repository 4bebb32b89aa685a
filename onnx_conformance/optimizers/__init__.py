"""Everything that can be judged, the reference included, behind one interface."""

import os
import sys
from collections.abc import Callable
from typing import Any

from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers.adapted import InProcessOptimizer, IsolatedOptimizer
from onnx_conformance.optimizers.interface import REFERENCE, Optimizer, OptimizerFailed
from onnx_conformance.optimizers.known import KNOWN_OPTIMIZERS
from onnx_conformance.optimizers.on_runtime import OnRuntime
from onnx_conformance.optimizers.spec import adapter_for_function, find_adapter
from onnx_conformance.process.interpreters import find_python
from onnx_conformance.runtimes.spec import Runtime

__all__ = ["KNOWN_OPTIMIZERS", "REFERENCE", "Optimizer", "OptimizerFailed", "open_optimizer"]


def open_optimizer(
    spec: str | Callable[..., Any] | None,
    python: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    in_process: bool = False,
    runtime: Runtime | None = None,
) -> Optimizer:
    """Start the optimizer that `--optimizer` names, or raise UsageError.

    `timeout` is for one call in a worker. The reference, and a function that is given as itself,
    always run in this process. Without a `spec` it is the reference, or the `runtime` alone.
    """
    if runtime is not None:
        if spec is None and python is not None:
            raise UsageError(
                "--optimizer-python needs --optimizer; a runtime takes --runtime-python"
            )
        first = None if spec is None else open_optimizer(spec, python, timeout, in_process)
        return OnRuntime(runtime, first)
    if timeout is not None and not timeout > 0:
        raise UsageError(f"the optimizer's timeout must be more than 0 seconds, not {timeout:g}")
    if spec is None or spec == REFERENCE:
        if python is not None:
            raise UsageError(
                "--optimizer-python needs --optimizer: the reference runs in this process"
            )
        from onnx_conformance.optimizers.reference import ReferenceOptimizer  # Slow to import.

        return ReferenceOptimizer()
    if not isinstance(spec, str):
        return InProcessOptimizer(adapter_for_function(spec), function=spec)
    if in_process:
        if python is not None:
            raise UsageError("--in-process and --pdb cannot use another --optimizer-python")
        return InProcessOptimizer(find_adapter(spec))
    interpreter = sys.executable if python is None else find_python(python)
    return IsolatedOptimizer(find_adapter(spec, interpreter), interpreter, timeout)
