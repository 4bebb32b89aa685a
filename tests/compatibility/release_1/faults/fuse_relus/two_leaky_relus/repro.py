"""Shows a fault in an ONNX optimizer: `python repro.py` fails until the fault is fixed.

It optimizes before.onnx, which lies beside it, and checks the result.
"""

# forgetful on fuse_relus / two_leaky_relus
# values: output y[1, 1]: expected -0.24432, got -0.97728; 2 of 8 elements are past the tolerance
#   4.8e-07

from __future__ import annotations

import faulthandler
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

# No telemetry, no automatic installs, and the same result on every run.
os.environ.update(ORT_DISABLE_TELEMETRY="1", POLYGRAPHY_AUTOINSTALL_DEPS="0", PYTHONHASHSEED="0")

import numpy as np
import onnx


def load_optimizer():
    import importlib
    import operator
    import sys

    def from_module(module: str, function: str, folders: list[str]) -> object:
        sys.path[:0] = folders
        return operator.attrgetter(function)(importlib.import_module(module))

    optimize = from_module('forgetful', 'run', ['.'])

    return optimize


def random_nodes(body: Any) -> list[onnx.NodeProto]:
    found = []
    for node in body.node:
        trains = node.op_type == "Dropout" and any(node.input[2:])
        if trains or node.op_type.startswith(("Random", "Bernoulli", "Multinomial")):
            found.append(node)
        found += [inner for attribute in node.attribute for inner in random_nodes(attribute.g)]
    return found


def seeded(model: onnx.ModelProto) -> onnx.ModelProto:
    """By default, a seed depends on the node's position, which an optimizer may change."""
    if any(random_nodes(function) for function in model.functions):
        from onnx.inliner import inline_local_functions

        model = inline_local_functions(model)
    for number, node in enumerate(random_nodes(model.graph), 1):
        if all(attribute.name != "seed" for attribute in node.attribute):
            seed = 7919 * number if node.op_type == "Dropout" else 7919.0 * number
            node.attribute.append(onnx.helper.make_attribute("seed", seed))
    return model


def start(model: onnx.ModelProto) -> Any:
    import onnxruntime

    onnxruntime.set_seed(0)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        seeded(model).SerializeToString(), options, ["CPUExecutionProvider"]
    )


def run(model: onnx.ModelProto) -> dict[str, Any]:
    with np.load(Path(__file__).with_name("inputs.npz")) as stored:
        arrays = dict(stored)
    feed = {value.name: arrays[value.name] for value in model.graph.input if value.name in arrays}
    for value in model.graph.input:
        if "sequence_type" in str(value.type):
            feed[value.name] = [arrays[key] for key in arrays if key.startswith(f"{value.name}[")]
    session = start(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed)))


def compare(name: str, expected: Any, got: Any, tolerance: float | None) -> None:
    if isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            sys.exit(f"FAULT: {name} had {len(expected)} items and now has {len(got)}")
        for index, item in enumerate(expected):
            compare(f"{name}[{index}]", item, got[index], tolerance)
        return
    expected, got = np.asarray(expected), np.asarray(got)
    if (expected.dtype, expected.shape) != (got.dtype, got.shape):
        was, now = (f"{array.dtype}{list(array.shape)}" for array in (expected, got))
        sys.exit(f"FAULT: {name} was {was} and is now {now}")
    same = np.asarray(expected == got)
    if expected.dtype.kind == "f":
        if tolerance is None:  # This output was right: ask for half of its digits.
            largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
            tolerance = float(np.sqrt(np.finfo(expected.dtype).eps) * largest)
        same = np.isclose(got.astype(float), expected.astype(float), 0, tolerance, equal_nan=True)
    if not same.all():
        first = tuple(np.argwhere(~same)[0].tolist())
        sys.exit(
            f"FAULT: {name}{list(first)}: expected {expected[first]}, got {got[first]}; "
            f"{np.sum(~same)} of {same.size} elements differ by more than {tolerance or 0:.2g}"
        )


def check(before: onnx.ModelProto, after: onnx.ModelProto, tolerances: dict[str, float]) -> None:
    expected, got = run(before), run(after)
    for name in expected:
        compare(f"output {name!r}", expected[name], got.get(name), tolerances.get(name))


def optimize_in_child(before: Path, python: str) -> onnx.ModelProto:
    """In a process of its own, so that no way of dying can pass for success."""
    with tempfile.TemporaryDirectory() as folder:
        after = Path(folder, "after.onnx")
        command = [python, __file__, str(before), str(after)]
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            child.wait()
        finally:
            with suppress(OSError, AttributeError):
                os.killpg(child.pid, signal.SIGKILL)
        if not after.exists():
            sys.exit(f"FAULT: the optimizer gave no model (exit code {child.returncode})")
        return onnx.load_model_from_string(after.read_bytes())


def main(
    load_optimizer: Callable[[], Any],
    check: Callable[..., None] | None,
    seconds: float,
    python: str,
) -> None:
    faulthandler.enable()
    if len(sys.argv) == 3:
        optimize = load_optimizer()
        random.seed(0)
        np.random.seed(0)
        faulthandler.dump_traceback_later(seconds, exit=True)
        result = optimize(onnx.load(sys.argv[1]))
        if not isinstance(result, onnx.ModelProto):
            sys.exit(f"the optimizer returned {type(result).__name__}, not a ModelProto")
        Path(sys.argv[2]).write_bytes(result.SerializeToString())
        os._exit(0)  # The optimizer may have left threads running.

    before = Path(__file__).resolve().with_name("before.onnx")
    python = python if Path(python).is_file() else sys.executable
    print(f"Running the optimizer under {python}", flush=True)
    after = optimize_in_child(before, python)
    if check is not None:
        check(onnx.load(str(before)), after)
    print("OK: the fault is gone")


if __name__ == "__main__":
    main(load_optimizer, lambda *models: check(*models, tolerances={'y': 4.76837158203125e-07}), seconds=60, python='')
