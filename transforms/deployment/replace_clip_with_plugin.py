"""Clip(x, low, high) = trt.plugins::CustomClipPlugin<clipMin=low, clipMax=high>(x)."""

import numpy as np
from onnx import FunctionProto, parser

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused, transform

DOMAIN, PLUGIN = "trt.plugins", "CustomClipPlugin"

_ATTRIBUTE_BODY = "y = Clip<min: float = @clipMin, max: float = @clipMax>(x)"
# Opset 11 has no Constant that takes a float attribute, but -LeakyRelu<alpha>(-1) is alpha.
_BOUNDS = """
    minus_one = Constant<value = float {-1}>()
    minus_low = LeakyRelu<alpha: float = @clipMin>(minus_one)    low = Neg(minus_low)
    minus_high = LeakyRelu<alpha: float = @clipMax>(minus_one)    high = Neg(minus_high)
"""
_FLOAT32_BODY = _BOUNDS + "y = Clip(x, low, high)"
_ANY_FLOAT_BODY = """
    low = Constant<value_float: float = @clipMin>()    typed_low = CastLike(low, x)
    high = Constant<value_float: float = @clipMax>()    typed_high = CastLike(high, x)
    y = Clip(x, typed_low, typed_high)
"""


@transform(root="Clip")
def replace_clip_with_plugin(graph: Graph, clip: Node) -> Outcome:
    dtype = graph.dtype(clip.inputs[0])
    if dtype.kind != "f":
        return Refused("the plugin clips floats")
    if dtype != np.float32 and not graph.has("CastLike"):
        return Refused("before opset 15, the plugin's body can only be written for float32")
    low = np.ravel(graph.argument(clip, "min", np.finfo(dtype).min)).item()
    high = np.ravel(graph.argument(clip, "max", np.finfo(dtype).max)).item()
    if any(float(np.float32(bound)) != bound for bound in (low, high)):
        return Refused("a float32 attribute cannot hold its bounds")
    function = _definition(graph)
    namesakes = [it for it in graph.functions if (it.domain, it.name) == (DOMAIN, PLUGIN)]
    if any(it != function for it in namesakes):
        return Refused(f"the model has another function named {PLUGIN}")

    if not namesakes:
        graph.functions.append(function)
    plugin = graph.emit_custom(DOMAIN, PLUGIN, clip.inputs[:1], clipMin=low, clipMax=high)
    return graph.forward(clip.outputs[0], plugin)


def _definition(graph: Graph) -> FunctionProto:
    """What the plugin computes, for runtimes that lack it."""
    if graph.opset < 11:
        body = _ATTRIBUTE_BODY
    else:
        body = _ANY_FLOAT_BODY if graph.has("CastLike") else _FLOAT32_BODY
    header = f'<domain: "{DOMAIN}", opset_import: ["": {graph.opset}]>'
    return parser.parse_function(f"{header} {PLUGIN} <clipMin, clipMax> (x) => (y) {{ {body} }}")
