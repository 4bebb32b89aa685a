"""Sends requests to the child, keeps their time limit, and turns its deaths into verdicts."""

import time
from dataclasses import replace
from pathlib import Path

from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import is_out_of_memory
from onnx_conformance.oracle.settings import Request
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.process.child import KILLED, Child, ChildDied, ChildTimedOut

_MOST_FATAL_STEPS = 8  # Each costs a new child, and so about a second.
_DEADLOCK_SECONDS = 3600  # A child that keeps computing is stopped far sooner, by its guard.

_child = Child(Path(__file__).with_name("worker.py"), env={"OPENBLAS_NUM_THREADS": "1"})


def ask(request: Request) -> Verdict:
    """Raises MemoryError where this process or the child runs out of memory."""
    limit = request.settings.time_limit
    try:
        return _ask_until(request, time.monotonic() + (limit or _DEADLOCK_SECONDS))
    except ChildTimedOut:
        if limit is None:
            return Verdict("undecided", f"onnxruntime gave no answer in {_DEADLOCK_SECONDS} s")
        return Verdict("undecided", f"the time limit of {limit:g} s ran out before the check ended")
    except OSError as error:
        raise UsageError(f"cannot start the process that checks the models: {error}") from None


def _ask_until(request: Request, deadline: float) -> Verdict:
    fatal: dict[str, str] = {}
    has_crashed = False
    while (remaining := deadline - time.monotonic()) > 0:
        try:
            reply: Verdict | Exception = _child.call(request, remaining)
        except ChildTimedOut as hang:
            if not hang.step:
                raise
            step, how = hang.step, "it hangs"
        except ChildDied as death:
            if death.returncode == KILLED:  # No model can do that, but the kernel does.
                return Verdict("undecided", f"the check {death}, probably for lack of memory")
            if is_out_of_memory(death.output):
                raise MemoryError from death
            if not has_crashed:  # An earlier model may have corrupted the child's memory.
                has_crashed = True
                continue
            step, how = death.step, f"the process {death}"
        else:
            if isinstance(reply, Exception):
                raise reply
            return reply
        if not step or str(step) in fatal or len(fatal) == _MOST_FATAL_STEPS:
            return Verdict("undecided", f"onnxruntime cannot run the models: {how}")
        fatal[str(step)] = how
        request = replace(request, fatal_steps=fatal)
    raise ChildTimedOut(0)
