"""The same optimizer as another checkout has it, in this environment."""

from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from onnx_conformance.errors import UsageError
from onnx_conformance.files.shell import split_command
from onnx_conformance.optimizers.adapted import IsolatedOptimizer
from onnx_conformance.optimizers.interface import REFERENCE, Optimizer
from onnx_conformance.optimizers.spec import find_adapter

# An optimizer that came from this checkout after all would be held to itself, and always pass.
_FROM_CHECKOUT = """\
import importlib, os, sys
sys.path[:0] = [{folder!r}, os.path.join({folder!r}, "src")]
exec(compile({source!r}, "<adapter>", "exec"))
if {module!r}:
    home = sys.modules.get({module!r}) or importlib.import_module({module!r})
    place = os.path.realpath(getattr(home, "__file__", None) or next(iter(home.__path__)))
    if not place.startswith({folder!r} + os.sep):
        raise ImportError("the other checkout lacks it, so that it came from " + place)
"""


def open_checkout(folder: Path, spec: str, python: str, timeout: float | None) -> Optimizer:
    """The folder takes the place of the working directory, and comes first on the import path."""
    there = folder.resolve()
    if spec == REFERENCE:
        raise UsageError(f"{folder}: the reference runs in this process, and has no other checkout")
    with chdir(there):
        adapter = find_adapter(spec, python)
        words = split_command(spec.removeprefix("cmd:"))
        is_own = any(it.exists() and it.resolve().is_relative_to(there) for it in map(Path, words))
        if not adapter.module and not is_own:
            raise UsageError(f"{folder}: the command {spec!r} names no file of that checkout")
        source = _FROM_CHECKOUT.format(
            folder=str(there), source=adapter.source, module=adapter.module
        )
        adapter = replace(adapter, name=f"{adapter.name} in {folder.as_posix()}", source=source)
        return IsolatedOptimizer(adapter, python, timeout)
