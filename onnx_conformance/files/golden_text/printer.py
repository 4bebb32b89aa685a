"""ONNX text with one input, weight or node a line.

onnx's own printer puts all weights on one line, which no diff can show, leaves out sparse
tensors and the data of some types, and changes between releases.
"""

import re
from collections.abc import Iterable, Sequence
from textwrap import indent
from urllib.parse import quote

import numpy as np
from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    OperatorSetIdProto,
    TensorProto,
    TypeProto,
    ValueInfoProto,
    helper,
)

from onnx_conformance.files.golden_text.tensors import sparse_parts, stored_form

_TYPE_NAMES = {number: name.lower() for name, number in TensorProto.DataType.items()}
_KEYWORDS = {
    *_TYPE_NAMES.values(),
    "seq",
    "map",
    "optional",
    "sparse_tensor",
    "inf",
    "infinity",
    "nan",
}
_VALUES_A_LINE = 10


class Printer:
    """Leaves out what does not define the model: node names, value_info, docs and metadata."""

    def __init__(self, limit: int) -> None:
        self.limit = limit  # a tensor with more values is not written out

    def model(self, model: ModelProto) -> str:
        head = f"<ir_version: {model.ir_version}, opset_import: {_opsets(model.opset_import)}>"
        functions = sorted(model.functions, key=lambda f: (f.domain, f.name, f.overload))
        return "\n".join([head, self.graph(model.graph), *map(self.function, functions)]) + "\n"

    def graph(self, graph: GraphProto) -> str:
        inputs = _block("()", map(self.value, self.inputs(graph)))
        outputs = _block("()", map(self.value, graph.output))
        weights = [self.tensor(weight, self.name(weight.name)) for weight in self.weights(graph)]
        declared = f" {_block('<>', weights)}" if weights else ""
        return f"{self.title(graph)} {inputs} => {outputs}{declared} {self.body(graph.node)}"

    def title(self, graph: GraphProto) -> str:
        # The parser takes a subgraph with a quoted name for a string.
        name = re.sub(r"\W", "_", _escaped(graph.name))
        return name if identifier(name) == name else f"graph_{name}"

    def inputs(self, graph: GraphProto) -> list[ValueInfoProto]:
        return list(graph.input)

    def weights(self, graph: GraphProto) -> list[TensorProto]:
        sparse = [part for tensor in graph.sparse_initializer for part in sparse_parts(tensor)]
        return [*graph.initializer, *sparse]

    def function(self, function: FunctionProto) -> str:
        overload = f", overload: {_string(function.overload)}" if function.overload else ""
        opsets = _opsets(function.opset_import)
        head = f"<domain: {_string(function.domain)}{overload}, opset_import: {opsets}>"
        attributes = [*function.attribute, *map(self.attribute, function.attribute_proto)]
        declared = f" <{', '.join(attributes)}>" if attributes else ""
        signature = f"({self.names(function.input)}) => ({self.names(function.output)})"
        body = self.body(function.node)
        return f"{head}\n{identifier(function.name)}{declared} {signature} {body}"

    def body(self, nodes: Iterable[NodeProto]) -> str:
        return _block("{}", map(self.node, nodes), separator="")

    def node(self, node: NodeProto) -> str:
        operator = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
        overload = f":{node.overload}" if node.overload else ""
        attributes = sorted(node.attribute, key=lambda attribute: attribute.name)
        listed = f" <{', '.join(map(self.attribute, attributes))}> " if attributes else ""
        call = _escaped(operator + overload) + listed
        return f"{self.names(node.output)} = {call}({self.names(node.input)})"

    def attribute(self, attribute: AttributeProto) -> str:
        kind = AttributeProto.AttributeType.Name(attribute.type).lower()
        if attribute.ref_attr_name:
            return f"{attribute.name}: {kind} = @{attribute.ref_attr_name}"
        value = helper.get_attribute_value(attribute)
        if kind.startswith("sparse_tensor"):
            tensors = value if isinstance(value, list) else [value]
            kind, value = "tensors", [part for sparse in tensors for part in sparse_parts(sparse)]
        if kind in ("tensors", "graphs", "type_protos") and value:  # the parser drops such lists
            name, items = attribute.name, enumerate(map(self.item, value))
            return ", ".join(f"{name}_{place:04}: {kind[:-1]} = {item}" for place, item in items)
        if kind == "floats":
            return f"{attribute.name}: floats = [{self.floats(value)}]"
        if isinstance(value, list):
            return f"{attribute.name}: {kind} = [{', '.join(map(self.item, value))}]"
        return f"{attribute.name}: {kind} = {self.item(value)}"

    def item(self, value: object) -> str:
        match value:
            case float():
                return self.floats([value])
            case bytes():
                return _string(value)
            case TensorProto():
                return self.tensor(value, "")
            case GraphProto():
                return self.graph(value)
            case TypeProto():
                return _type(value)
        return str(value)

    def floats(self, values: Sequence[float]) -> str:
        return ", ".join(str(np.float32(value)) for value in values)

    def tensor(self, tensor: TensorProto, name: str) -> str:
        declared = f"{_tensor_type(tensor.data_type, map(str, tensor.dims))} {name}".rstrip()
        data = self.data(tensor)
        return f"{declared} = {data}" if name or data.startswith("[") else f"{declared} {data}"

    def data(self, tensor: TensorProto) -> str:
        form = stored_form(tensor, self.limit)
        if isinstance(form, dict):
            return f"[{', '.join(f'{_string(key)}: {_string(form[key])}' for key in form)}]"
        starts = range(0, len(form), _VALUES_A_LINE)
        lines = [", ".join(form[start : start + _VALUES_A_LINE]) for start in starts]
        return _block("{}", lines) if len(lines) > 1 else f"{{{''.join(lines)}}}"

    def value(self, value: ValueInfoProto) -> str:
        return f"{_type(value.type)} {self.name(value.name)}".lstrip()

    def names(self, names: Iterable[str]) -> str:
        return ", ".join(self.name(name) if name else '""' for name in names)

    def name(self, name: str) -> str:
        return identifier(name)


def identifier(name: str) -> str:
    plain = isinstance(name, str) and name.isascii() and name.isidentifier()
    return name if plain and name.lower() not in _KEYWORDS else _string(name)


def _string(text: str | bytes) -> str:
    return f'"{_escaped(text)}"'


def _escaped(text: str | bytes) -> str:
    """Printable ASCII, so that no editor or line-end conversion can change a name."""
    data = text.encode() if isinstance(text, str) else text
    return re.sub(rb'[^ -~]|["\\]', lambda odd: quote(odd[0]).encode(), data).decode()


def _block(brackets: str, items: Iterable[str], separator: str = ",") -> str:
    lines = f"{separator}\n".join(items)
    return f"{brackets[0]}\n{indent(lines, '  ')}\n{brackets[1]}" if lines else brackets


def _opsets(opsets: Iterable[OperatorSetIdProto]) -> str:
    entries = sorted(f"{_string(opset.domain)}: {opset.version}" for opset in opsets)
    return f"[{', '.join(entries)}]"


def _tensor_type(element: int, dims: Iterable[str]) -> str:
    name, shape = _TYPE_NAMES.get(element, "undefined"), ",".join(dims)
    return f"{name}[{shape}]" if shape else name


def _type(proto: TypeProto) -> str:
    match proto.WhichOneof("value"):
        case "tensor_type":
            return _shaped(proto.tensor_type)
        case "sparse_tensor_type":
            return f"sparse_tensor({_shaped(proto.sparse_tensor_type)})"
        case "sequence_type":
            return f"seq({_type(proto.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({_type(proto.optional_type.elem_type)})"
        case "map_type":
            key = _tensor_type(proto.map_type.key_type, [])
            return f"map({key}, {_type(proto.map_type.value_type)})"
    return ""


def _shaped(proto: TypeProto.Tensor | TypeProto.SparseTensor) -> str:
    if not proto.elem_type:
        return ""
    if not proto.HasField("shape"):
        return f"{_tensor_type(proto.elem_type, [])}[]"
    dims = [
        str(dim.dim_value) if dim.HasField("dim_value") else _symbol(dim.dim_param)
        for dim in proto.shape.dim
    ]
    return _tensor_type(proto.elem_type, dims)


def _symbol(name: str) -> str:
    return identifier(name) if name else "?"
