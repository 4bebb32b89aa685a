"""The optimizers that have a name of their own."""

from dataclasses import dataclass

_RUNTIME_ONLY = frozenset({"runtime-only"})


@dataclass(frozen=True)
class Known:
    package: str
    """What to install. Its module, of the same name, states the version."""
    adapter: str
    setting: str = ""
    """A line of Python that replaces the adapter's own for that name."""
    allow: frozenset[str] = frozenset()
    lossy: bool = False
    session_level: str = ""


def _session_at(level: str) -> Known:
    """Above the basic level, the saved model may fail the checker or compute otherwise."""
    setting = f"LEVEL = {level!r}"
    return Known("onnxruntime", "onnxruntime", setting, _RUNTIME_ONLY, session_level=level)


def _float16(setting: str = "") -> Known:
    """It may leave its nodes unsorted."""
    return Known("onnxruntime", "float16", setting, _RUNTIME_ONLY, lossy=True)


def _quantizer(adapter: str, setting: str = "") -> Known:
    return Known("onnxruntime", adapter, setting, lossy=True)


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
    "onnxruntime-float16": _float16(),
    "onnxruntime-float16-keep-io": _float16("KEEP_IO_TYPES = True"),
    "onnxconverter-common": Known("onnxconverter_common", "converter_common", lossy=True),
    "onnxruntime-quantize": _quantizer("quantize"),
    "onnxruntime-quantize-per-channel": _quantizer("quantize", "PER_CHANNEL = True"),
    "onnxruntime-quantize-static": _quantizer("quantize_static"),
    "onnxruntime-quantize-static-per-channel": _quantizer("quantize_static", "PER_CHANNEL = True"),
    "onnx-version-converter": Known("onnx", "version_converter"),
    "onnx-version-converter-down": Known("onnx", "version_converter", "DOWN = True"),
    "onnx-inliner": Known("onnx", "inliner"),
}
