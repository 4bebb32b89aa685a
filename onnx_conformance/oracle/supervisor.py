"""Sends requests to the child, and turns its deaths into verdicts."""

from dataclasses import replace
from pathlib import Path

from onnx_conformance.oracle.execution.crashes import OUT_OF_TIME, last_announced
from onnx_conformance.oracle.settings import Request
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.process.child import Child, ChildDied, ChildTimedOut

_MOST_FATAL_STEPS = 8
_DEADLOCK_SECONDS = 3600  # A child that keeps computing is stopped far sooner, by its guard.

_child = Child(Path(__file__).with_name("worker.py"), env={"OPENBLAS_NUM_THREADS": "1"})


def ask(request: Request) -> Verdict:
    # The first crash blames nobody: an earlier model may have corrupted the child's memory.
    fatal: dict[str, str] = {}
    while True:
        try:
            reply: Verdict | Exception = _child.call(request, _DEADLOCK_SECONDS)
        except ChildTimedOut as timeout:
            return Verdict("undecided", f"onnxruntime {timeout}")
        except ChildDied as death:
            hung, step = death.returncode == -OUT_OF_TIME, last_announced(death.output)
            how = "it hangs" if hung else f"the process {death}"
            if request.fatal_steps is not None or (hung and step):
                if step is None or step in fatal or len(fatal) == _MOST_FATAL_STEPS:
                    return Verdict("undecided", f"onnxruntime cannot run the models: {how}")
                fatal[step] = how
            request = replace(request, fatal_steps=fatal)
        else:
            if isinstance(reply, Exception):
                raise reply
            return reply
