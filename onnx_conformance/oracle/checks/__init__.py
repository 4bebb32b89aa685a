"""One file a check, with an `ORDER` and `check(comparison)`, which gives a verdict or None.

Those from `RUNNING` on run the models, whose random operators are then seeded alike.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.verdict import Verdict

Check = Callable[[Comparison], Verdict | None]
RUNNING = 100


@cache
def checks(*, running: bool) -> list[Check]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    modules.sort(key=lambda module: module.ORDER)
    return [module.check for module in modules if running == (module.ORDER >= RUNNING)]
