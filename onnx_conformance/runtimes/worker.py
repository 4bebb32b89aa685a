"""Runs in the runtime's interpreter, which may be any Python from 3.8 that has onnx."""

from __future__ import annotations

import os
import sys
import warnings
from time import perf_counter
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from onnx_conformance.process.serving import serve


def pack(value: Any) -> Any:
    """In no pickle of numpy's, which its other releases may not read."""
    if isinstance(value, (list, tuple)):
        return [pack(it) for it in value]
    if value is None or isinstance(value, dict):
        return value
    array = np.asarray(value)
    if array.dtype.isbuiltin == 1 and array.dtype.kind in "biufc":
        return array.dtype.str, array.shape, array.tobytes()
    return numpy_helper.from_array(array).SerializeToString()


def unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [unpack(it) for it in value]
    if isinstance(value, tuple):
        return np.frombuffer(value[2], value[0]).reshape(value[1]).copy()
    if isinstance(value, bytes):
        return numpy_helper.to_array(onnx.TensorProto.FromString(value)).copy()
    return value


class RuntimeWorker:
    """Holds an adapter, and the model that was loaded last."""

    def __call__(self, call: tuple[Any, ...]) -> tuple[Any, str | None]:
        """Answers `(method, *arguments)` with `(result, None)`, or with `(None, error)`."""
        try:
            return getattr(self, call[0])(*call[1:]), None
        except Exception as error:
            return None, f"{type(error).__name__}: {error}"

    def start(self, source: str, folder: str) -> tuple[str, list[str], bool]:
        """The version, the passes, and whether it tells which of them fire."""
        if folder:
            os.chdir(folder)
        self._adapter: dict[str, Any] = {"__name__": "adapter"}
        exec(compile(source, "<adapter>", "exec"), self._adapter)
        if "onnxruntime" in sys.modules:  # Its Windows build does not read ORT_DISABLE_TELEMETRY.
            sys.modules["onnxruntime"].disable_telemetry_events()
        if not callable(self._adapter["load"]):
            raise TypeError("that is not a function")
        passes = self._adapter.get("pass_names", list)()
        return str(self._adapter["VERSION"]), passes, "fired" in self._adapter

    def load(self, content: bytes, passes: tuple[str, ...] | None) -> float:
        """The seconds that it took."""
        self._run: Any = None  # It may hold gigabytes.
        model, keywords = onnx.load_model_from_string(content), {}
        if passes is not None:
            keywords["passes"] = list(passes)
        started = perf_counter()
        self._run = self._adapter["load"](model, **keywords)
        return perf_counter() - started

    def run(self, packed: dict[str, Any]) -> tuple[Any, float]:
        """The outputs, and the seconds that they took."""
        feed = {name: unpack(it) for name, it in packed.items()}
        started = perf_counter()
        outputs = self._run(feed)
        seconds = perf_counter() - started
        if not isinstance(outputs, (list, tuple)):
            raise TypeError(f"it returned {type(outputs).__name__}, not a list of outputs")
        return pack(outputs), seconds

    def fired(self, content: bytes) -> list[str]:
        return list(self._adapter["fired"](onnx.load_model_from_string(content)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    serve(RuntimeWorker())
