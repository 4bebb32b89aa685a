from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import onnx

from onnx_conformance.reproducer.parts.run import run, start


def check(before: onnx.ModelProto, after: onnx.ModelProto) -> None:
    steps: dict[str, Callable[[onnx.ModelProto], object]] = {
        "pass the full checker": partial(onnx.checker.check_model, full_check=True),
        "load in onnxruntime": start,
        "run in onnxruntime": run,
    }
    for name, step in steps.items():
        try:
            step(before)
        except Exception:
            continue
        print(f"The original can {name}. Trying the optimized model.", flush=True)
        try:
            step(after)
        except Exception as error:
            sys.exit(f"FAULT: the optimized model does not {name}: {error}")
