"""The script that the oracle's child process runs."""

import traceback
import warnings

import numpy as np
import onnxruntime

from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import is_out_of_memory
from onnx_conformance.oracle.course import answer
from onnx_conformance.oracle.execution.runtime import FATAL_ONLY
from onnx_conformance.oracle.settings import Request
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.process.serving import serve


def handle(request: Request) -> Verdict | Exception:
    try:
        return answer(request)
    except UsageError as error:
        return error
    except Exception as error:
        if is_out_of_memory(error):
            return MemoryError()
        return RuntimeError(f"the oracle failed:\n{traceback.format_exc()}")


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(FATAL_ONLY)
    np.seterr(all="ignore")  # Overflow and NaN are data here.
    warnings.simplefilter("ignore")
    serve(handle)
