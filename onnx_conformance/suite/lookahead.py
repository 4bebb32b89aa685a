"""Keeps the optimizer's worker busy with the next case while this one is judged."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from onnx_conformance.cases import Case
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.optimizers.adapted import IsolatedOptimizer
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.results.judgement import Attempt, attempt

Job = tuple[str, Case]


class Lookahead:
    """The optimizer still gets one case at a time, in the order of the tests."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._ahead: tuple[Optimizer, Job, Future[Attempt]] | None = None

    def attempt(self, optimizer: Optimizer, job: Job, next_job: Job | None) -> Attempt:
        # An optimizer in this process may print, or stop in a debugger, and must do so in its test.
        if not isinstance(optimizer, IsolatedOptimizer):
            return attempt(optimizer, *job, self._rules)
        match self._ahead:
            case (whose, (name, case), current) if (
                whose is optimizer and name == job[0] and case is job[1]
            ):
                pass
            case _:
                current = self._start(optimizer, job)
        self._ahead = next_job and (optimizer, next_job, self._start(optimizer, next_job))
        return current.result()

    def settle(self) -> None:
        """Wait until the worker is idle, before other calls or a restart."""
        if self._ahead is not None:
            wait([self._ahead[-1]])

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """The body ends the workers, and with them a call that is under way."""
        self._thread.shutdown(wait=False, cancel_futures=True)
        yield
        self._thread.shutdown()

    def _start(self, optimizer: Optimizer, job: Job) -> Future[Attempt]:
        return self._thread.submit(attempt, optimizer, *job, self._rules)
