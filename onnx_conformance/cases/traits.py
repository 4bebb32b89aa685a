"""What a model asks of a back end, in words that can serve as pytest markers."""

from onnx import ModelProto, TensorProto

from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.protos.declarations import dimensions, element_name, innermost
from onnx_conformance.protos.editing import constant_tensor
from onnx_conformance.protos.walk import all_graphs, all_nodes, subgraphs

_ELEMENTS = {code: element_name(code) for code in TensorProto.DataType.values() if code}
_ELEMENTS |= {TensorProto.FLOAT: "float32", TensorProto.DOUBLE: "float64"}
_QUANTIZED = ("Quantize", "Dequantize", "QLinear", "Integer", "NBits", "QGemm", "QAttention")

TRAITS = {
    "control_flow": "holds a subgraph, as If, Loop and Scan do",
    "dynamic_shapes": "an input has a size that is not fixed",
    "quantized": "quantizes, dequantizes or computes on quantized tensors",
    **{name: f"holds a tensor of {name}" for name in _ELEMENTS.values()},
}
"""Every word that `traits_of` may give, with its meaning."""


def traits_of(model: ModelProto) -> set[str]:
    graphs = list(all_graphs(with_inferred_outputs(model).graph))
    nodes = [node for body in (model.graph, *model.functions) for node in all_nodes(body)]
    declared = [
        it.type for graph in graphs for it in (*graph.input, *graph.value_info, *graph.output)
    ]
    constants = [
        *(it for graph in graphs for it in graph.initializer),
        *map(constant_tensor, nodes),
    ]
    elements = {innermost(it).tensor_type.elem_type for it in declared}
    elements |= {it.data_type for it in constants if it is not None}
    shapes = [dimensions(it.type) for it in model.graph.input]
    found = {
        "control_flow": any(True for node in nodes for _ in subgraphs(node)),
        "dynamic_shapes": any(
            it is None or not all(isinstance(dim, int) for dim in it) for it in shapes
        ),
        "quantized": any(word in node.op_type for node in nodes for word in _QUANTIZED),
    }
    names = {_ELEMENTS[it] for it in elements if it in _ELEMENTS}
    return names | {trait for trait, holds in found.items() if holds}
