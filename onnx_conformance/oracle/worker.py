"""The script that the oracle's child process runs."""

import gc
import warnings
from copy import copy

import numpy as np
import onnxruntime

from onnx_conformance.errors import UsageError
from onnx_conformance.files import has_external_data
from onnx_conformance.oracle.execution.runtime import FATAL_ONLY
from onnx_conformance.oracle.pipeline import answer
from onnx_conformance.oracle.settings import Request
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.process.serving import serve


def handle(request: Request) -> Verdict | Exception:
    try:
        return answer(request)
    except (UsageError, MemoryError) as error:
        return copy(error)  # Without its traceback, whose frames hold the weights.
    finally:
        # Garbage may keep a file of weights mapped, and Windows then cannot remove it.
        if any(it and has_external_data(it) for it in (request.before, request.after)):
            gc.collect()


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()  # Its Windows build ignores the variable.
    onnxruntime.set_default_logger_severity(FATAL_ONLY)
    np.seterr(all="ignore")  # Overflow and NaN are data here.
    warnings.simplefilter("ignore")
    serve(handle)
