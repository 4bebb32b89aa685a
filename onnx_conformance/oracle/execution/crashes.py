"""Numbers each step that may kill the child, so that a death can be laid on the right model.

After a death the request is sent again. The step that the child died in is then fatal: it fails
like any other error, without being entered.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from onnx_conformance.files.limits import is_out_of_memory, is_short_of_memory
from onnx_conformance.process.serving import announce


class RunFailed(Exception):
    """onnx or onnxruntime refused a model or an input, crashed or hung.

    It never stands for an error of the oracle's own. A lack of memory is a MemoryError.
    """


def refusal(error: Exception) -> Exception:
    """What to raise for an error out of onnx or onnxruntime, whose errors share no base class."""
    if is_out_of_memory(error):
        return MemoryError()
    return RunFailed(" ".join(str(error).split()) or repr(error))


class CrashGuard:
    def __init__(self, fatal: Mapping[str, str] | None) -> None:
        self.fatal = fatal or {}
        self.entered: list[GuardedStep] = []
        self._steps = 0

    def enter(self, cpu_seconds: float) -> "GuardedStep":
        """Steps go by their number, since the same request takes the same ones."""
        self._steps += 1
        return GuardedStep(self, self._steps, cpu_seconds)


@dataclass(slots=True)
class GuardedStep:
    guard: CrashGuard
    number: int
    cpu_seconds: float

    def __enter__(self) -> None:
        if known_death := self.guard.fatal.get(str(self.number)):
            if is_out_of_memory(known_death):
                raise MemoryError
            raise RunFailed(known_death)
        self.guard.entered.append(self)
        announce(self.number, self.cpu_seconds)

    def __exit__(self, *_: object) -> None:
        entered = self.guard.entered
        entered.pop()
        if entered:
            announce(entered[-1].number, entered[-1].cpu_seconds)
        else:  # It has no limit now, but memory that it corrupted may still kill the child.
            announce(self.number, math.inf)


@contextmanager
def may_fail() -> Iterator[None]:
    """Leave the block where a kernel refuses altered values, such as an index or size gone wild.

    A lack of memory is not passed over, since an explanation left untried would make a fault.
    """
    try:
        yield
    except RunFailed:
        pass
    except MemoryError:
        if is_short_of_memory():
            raise
