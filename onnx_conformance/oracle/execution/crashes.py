"""Names each step that may kill the child, so that a death can be laid on the right model.

After a death the request is sent again, and the child then announces each step. The step that
it dies in is fatal: on the next attempt it fails like any other error, without being entered.
"""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from onnx_conformance.files.limits import is_out_of_memory, is_short_of_memory

_ANNOUNCEMENT = "oracle step: "
OUT_OF_TIME = signal.SIGPROF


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
        self._fatal = fatal or {}
        self.announces = fatal is not None
        self._steps = 0

    def enter(self, cpu_seconds: float) -> "GuardedStep":
        """Steps go by their number, since the same request takes the same ones."""
        self._steps += 1
        name = str(self._steps)
        return GuardedStep(name, cpu_seconds, self._fatal.get(name), self.announces)


@dataclass(slots=True)
class GuardedStep:
    name: str
    cpu_seconds: float
    known_death: str | None
    is_announced: bool

    def __enter__(self) -> None:
        if self.known_death:
            if is_out_of_memory(self.known_death):
                raise MemoryError
            raise RunFailed(self.known_death)
        if self.is_announced:
            print(f"\n{_ANNOUNCEMENT}{self.name}", flush=True)
        # Processor time, so that a busy machine is not taken for a hang. The signal is left
        # unhandled and ends the process, since native code cannot be interrupted.
        signal.setitimer(signal.ITIMER_PROF, self.cpu_seconds)

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)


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


def last_announced(output: str) -> str | None:
    _, announcement, rest = output.rpartition(_ANNOUNCEMENT)
    return rest.partition("\n")[0] if announcement else None
