from __future__ import annotations

import sys
from typing import Any

# On import its converter sends a usage event, through the second of these.
sys.modules.update(dict.fromkeys(["openvino.tools.ovc", "openvino_telemetry"]))  # type: ignore[arg-type]

import openvino  # noqa: E402
from onnx.helper import tensor_dtype_to_np_dtype  # noqa: E402

VERSION = openvino.__version__.partition("-")[0]
CORE = openvino.Core()
SETTINGS = {
    "INFERENCE_PRECISION_HINT": "f32",  # It takes bfloat16 where the processor has it.
    "KV_CACHE_PRECISION": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
    "ENABLE_CPU_PINNING": "NO",  # Several workers would all sit on the first core.
}


def load(model: Any) -> Any:
    for value in (*model.graph.input, *model.graph.output):
        # Its binding would take their numbers for bytes, and hand their bytes back as numbers.
        element = value.type.tensor_type.elem_type
        if element and (dtype := tensor_dtype_to_np_dtype(element)).isbuiltin != 1:
            raise TypeError(f"its Python binding takes no {dtype}")
    compiled = CORE.compile_model(CORE.read_model(model.SerializeToString()), "CPU", SETTINGS)
    request = compiled.create_infer_request()

    def run(feed: dict[str, Any]) -> list[Any]:
        names = [it.name for it in model.graph.input if it.name in feed]
        # A tensor may lose its name, so the order counts, unless an unread input was dropped.
        if len(names) != len(compiled.inputs):
            names = [it.get_node().get_friendly_name() for it in compiled.inputs]
        results = request.infer([feed[it] for it in names])
        return [results[it] for it in compiled.outputs]

    return run
