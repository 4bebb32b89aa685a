"""Names each step that may kill the child, so that a death can be laid on the right model.

After a death the request is sent again, and the child then announces each stage. The stage that
it dies in is fatal: on the next attempt it fails like any other error, without being entered.
"""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from onnx_conformance.errors import UsageError

_ANNOUNCEMENT = "oracle stage: "
OUT_OF_TIME = signal.SIGPROF


class StageFailed(Exception):
    """The checker or onnxruntime refused, crashed or hung."""


class Stages:
    def __init__(self, fatal: Mapping[str, str] | None) -> None:
        self._fatal = fatal or {}
        self.announces = fatal is not None

    @contextmanager
    def enter(self, name: str, cpu_seconds: float) -> Iterator[None]:
        if name in self._fatal:
            raise StageFailed(self._fatal[name])
        if self.announces:
            print(f"\n{_ANNOUNCEMENT}{name}", flush=True)
        # Processor time, so that a busy machine is not taken for a hang. The signal is left
        # unhandled and ends the process, since native code cannot be interrupted.
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        try:
            yield
        except UsageError:
            raise
        except Exception as error:  # onnxruntime's errors share no other base class.
            raise StageFailed(" ".join(str(error).split()) or repr(error)) from error
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


def last_announced(output: str) -> str | None:
    _, announcement, rest = output.rpartition(_ANNOUNCEMENT)
    return rest.partition("\n")[0] if announcement else None
