"""The optimizers that have a name of their own."""

from dataclasses import dataclass

_RUNTIME_ONLY = frozenset({"runtime-only"})


@dataclass(frozen=True)
class Known:
    package: str
    """What to install. Its module, of the same name, states the version."""
    adapter: str
    setting: str = ""
    """A line of Python that follows the adapter."""
    allow: frozenset[str] = frozenset()
    lossy: bool = False
    session_level: str = ""


def _session_at(level: str) -> Known:
    """Above the basic level, the saved model may fail the checker or compute otherwise."""
    setting = f"LEVEL = {level!r}"
    return Known("onnxruntime", "onnxruntime", setting, _RUNTIME_ONLY, session_level=level)


KNOWN_OPTIMIZERS = {
    "onnxoptimizer": Known("onnxoptimizer", "onnxoptimizer"),
    "onnxsim": Known("onnxsim", "onnxsim"),
    "onnxslim": Known("onnxslim", "onnxslim"),
    "onnxscript": Known("onnxscript", "onnxscript", "FOR_ORT = False"),
    "polygraphy": Known("polygraphy", "polygraphy"),
    "onnxruntime": Known("onnxruntime", "onnxruntime", "LEVEL = 'ORT_ENABLE_BASIC'"),
    "onnxruntime-extended": _session_at("ORT_ENABLE_EXTENDED"),
    "onnxruntime-all": _session_at("ORT_ENABLE_ALL"),
    "onnxruntime-transformers": Known("onnxruntime", "transformers", allow=_RUNTIME_ONLY),
    "onnxscript-ort": Known("onnxscript", "onnxscript", "FOR_ORT = True", _RUNTIME_ONLY),
    "onnxruntime-float16": Known("onnxruntime", "float16", allow=_RUNTIME_ONLY, lossy=True),
    "onnxruntime-quantize": Known("onnxruntime", "quantize", lossy=True),
    "onnx-version-converter": Known("onnx", "version_converter"),
    "onnx-inliner": Known("onnx", "inliner"),
}
