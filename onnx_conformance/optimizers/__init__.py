"""Everything that can be judged, the reference included, behind one interface."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers.adapted import InProcessOptimizer, IsolatedOptimizer
from onnx_conformance.optimizers.interface import REFERENCE, Optimizer, OptimizerFailed
from onnx_conformance.optimizers.known import KNOWN_OPTIMIZERS
from onnx_conformance.optimizers.spec import adapter_for_function, find_adapter

__all__ = ["KNOWN_OPTIMIZERS", "REFERENCE", "Optimizer", "OptimizerFailed", "open_optimizer"]


def open_optimizer(
    spec: str | Callable[..., Any],
    python: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    in_process: bool = False,
) -> Optimizer:
    """Start the optimizer that `--optimizer` names, or raise UsageError.

    `timeout` is for one call in a worker. The reference, and a function that is given as itself,
    always run in this process.
    """
    if timeout is not None and not timeout > 0:
        raise UsageError(f"the optimizer's timeout must be more than 0 seconds, not {timeout:g}")
    if spec == REFERENCE:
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


def find_python(python: str | os.PathLike[str]) -> str:
    path = Path(python).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else path)
    if found is None:
        raise UsageError(f"{python}: the optimizer's interpreter is missing or not executable")
    return str(Path(found).absolute())  # Following its link would leave a virtual environment.
