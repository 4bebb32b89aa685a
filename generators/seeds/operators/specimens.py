"""How each operator can be used, as `scripts.seeds.specimens` derived it from onnx.

A specimen is a model of one node. An operand that may hold any values is an input, with a symbol
for each size that is free; one that must hold just these values is an initializer.
"""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import onnx
from onnx import numpy_helper

from onnx_conformance.cases.preconditions import is_elementwise
from onnx_conformance.cases.roles import has_role
from onnx_conformance.protos.schemas import decode, find_schema

PATH = Path(__file__).with_name("specimens.json")
POSITIVE = "positive"
"""Starts the name of an input whose values must be, such as a variance."""


class Specimen:
    def __init__(self, text: str) -> None:
        self.model = onnx.parser.parse_model(text)
        graph, imports = self.model.graph, self.model.opset_import
        self.node = node = graph.node[0]
        declared = {it.name: it for it in graph.input}
        self.operands = {at: declared[it] for at, it in enumerate(node.input) if it in declared}
        # An initializer has the name of the formal input that it fills.
        self.arguments = {it.name: decode(it) for it in node.attribute}
        self.arguments |= {it.name: numpy_helper.to_array(it) for it in graph.initializer}

        version = next(it.version for it in imports if it.domain == node.domain)
        schema = find_schema(node.op_type, version, node.domain)
        self.is_elementwise = is_elementwise(schema)
        self.is_variadic = schema is not None and schema.max_input > len(schema.inputs)
        self.splits = schema is not None and schema.max_output > len(schema.outputs)
        is_bound = any(
            not has_role(node.op_type, name) and not _is_single(value)
            for name, value in self.arguments.items()
        )
        is_free = len(self.operands) == 1 or self.is_elementwise or self.is_variadic
        is_tensor = all(it.type.HasField("tensor_type") for it in graph.input)
        self.takes_any_shape = is_free and is_tensor and not is_bound and not node.domain
        """Nothing in it is bound to the shape of its first operand."""


def _is_single(value: object) -> bool:
    return isinstance(value, int | float | str) or getattr(value, "shape", None) == ()


@dataclass(frozen=True)
class Operator:
    name: str
    texts: list[str]
    """The specimens, plainest first."""
    opsets: list[int]
    ranks: list[int]
    elements: list[int]
    """The opsets, and a first operand's ranks and element types, at which onnxruntime runs it."""

    @cached_property
    def specimens(self) -> list[Specimen]:
        return [Specimen(text) for text in self.texts]


@cache
def operators() -> dict[str, Operator]:
    return {name: Operator(name, **entry) for name, entry in json.loads(PATH.read_text()).items()}
