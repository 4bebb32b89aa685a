"""Small graphs spliced onto a model's inputs and outputs."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field

import onnx
from onnx import GraphProto, ModelProto, ValueInfoProto

from onnx_conformance.errors import UsageError
from onnx_conformance.protos.names import Names, rename_tensors, tensor_names
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS
from onnx_conformance.protos.walk import opset_of

_OPSET_FOR_CASTS = 13


@dataclass(frozen=True)
class Adapters:
    """How a pass changes the interface on purpose, by the names of inputs and outputs.

    Each is a graph with one input and one output, at the model's opset, as ONNX text:
    `(x) => (y) { y = Transpose<perm=[0,2,3,1]>(x) }`.
    """

    inputs: Mapping[str, str] = field(default_factory=dict)
    """From what the original takes to what the result takes."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """From what the original gives to what the result gives."""
    preprocess: Mapping[str, str] = field(default_factory=dict)
    """From what the result takes to what the original takes: the step that was folded in."""

    def __post_init__(self) -> None:
        for text in (*self.inputs.values(), *self.outputs.values(), *self.preprocess.values()):
            parse_adapter(text)
        if both := sorted(self.inputs.keys() & self.preprocess.keys()):
            raise UsageError(f"input {both[0]!r} is adapted in both directions; choose one")

    def __bool__(self) -> bool:
        return bool(self.inputs or self.outputs or self.preprocess)


def parse_adapter(text: str) -> GraphProto:
    try:
        graph = onnx.parser.parse_graph(f"adapter {text}" if text.lstrip()[:1] == "(" else text)
    except (onnx.parser.ParseError, ValueError, IndexError, RuntimeError) as error:
        reason = error.args[0].decode() if isinstance(error.args[0], bytes) else str(error)
        raise UsageError(
            f"the adapter {text!r} is not a graph: {' '.join(reason.split())}"
        ) from None
    made = {name for node in graph.node for name in node.output}
    if len(graph.input) != 1 or len(graph.output) != 1 or graph.output[0].name not in made:
        raise UsageError(f"the adapter {text!r} must compute one output from one input")
    return graph


def put_before(model: ModelProto, position: int, adapter: GraphProto, fed: ValueInfoProto) -> None:
    """Replace an input by `fed`, from which the adapter computes it."""
    graph = model.graph
    outside = deepcopy(fed)
    inside = _vacate(graph, graph.input[position].name)
    nodes = [*_spliced(model, adapter, outside.name, inside).node, *map(deepcopy, graph.node)]
    graph.input[position].CopyFrom(outside)
    del graph.node[:]
    graph.node.extend(nodes)
    for output in graph.output:
        if output.name == inside:  # It was passed straight through.
            output.CopyFrom(outside)


def put_after(model: ModelProto, position: int, adapter: GraphProto, given: ValueInfoProto) -> None:
    """Replace an output by `given`, which the adapter computes from it."""
    graph = model.graph
    outside = deepcopy(given)
    if any(it.name == outside.name for it in graph.input):
        return  # An input that is passed straight through keeps the form that it came in.
    inside = _vacate(graph, graph.output[position].name)
    graph.node.extend(_spliced(model, adapter, inside, outside.name).node)
    graph.output[position].CopyFrom(outside)


def _vacate(graph: GraphProto, name: str) -> str:
    inside = Names(tensor_names(graph)).fresh(f"{name}_inside")
    rename_tensors(graph, {name: inside})
    return inside


def _spliced(model: ModelProto, adapter: GraphProto, source: str, target: str) -> GraphProto:
    """The adapter under names of its own. Its constants join the model."""
    copy, taken = deepcopy(adapter), Names({*tensor_names(model.graph), source, target})
    names = {name: taken.fresh(f"{target}_{name}") for name in sorted(tensor_names(copy))}
    rename_tensors(copy, names | {copy.input[0].name: source, copy.output[0].name: target})
    if copy.initializer:
        model.graph.initializer.extend(copy.initializer)
        model.ir_version = max(model.ir_version, FIRST_IR_WITH_UNLISTED_INITIALIZERS)
    if not opset_of(model):
        model.opset_import.add(domain="", version=_OPSET_FOR_CASTS)
    return copy
