"""Sets up the timing of two models, or of one model on onnxruntime and on another runtime."""

from dataclasses import replace
from typing import Any

from onnx_conformance import files
from onnx_conformance.oracle.alignment import aligned
from onnx_conformance.oracle.settings import Request
from onnx_conformance.oracle.supervisor import ask
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.walk import operators
from onnx_conformance.runtimes.spec import DEFAULT_RUNTIME, find_runtime
from onnx_conformance.runtimes.speed import time_both


def speed_of(request: Request, verdict: Verdict) -> dict[str, Any]:
    """As JSON. Both run on the first input of the check, behind one interface."""
    models = request.before, request.after or request.before
    speed = {
        "bytes": [*map(files.stored_size, models)],
        "nodes": [len(operators(it)) for it in models],
    }
    if verdict in ("invalid", "interface", "crash", "timeout"):
        return speed | {"not_timed": f"the verdict is {verdict}"}
    pair, usual = aligned(request), find_runtime(DEFAULT_RUNTIME)
    first = ask(Request(pair.before, None, replace(pair.settings, runtime=None)))
    if first.inputs is None or usual is None:
        return speed | {"not_timed": first.detail}
    chosen = request.settings.runtime or usual
    sides = (chosen if pair.after else usual, pair.before), (chosen, pair.after or pair.before)
    return {
        **speed,
        "runtimes": [runtime.spec for runtime, _ in sides],
        "sizes": {name: [*getattr(it, "shape", ())] for name, it in first.inputs.items()},
        **time_both(sides, first.inputs),
    }
