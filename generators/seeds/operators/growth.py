"""Grows a graph node by node, from the specimens of any operators."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from random import Random
from typing import Any

import onnx
from onnx import ModelProto, NodeProto, TensorProto, TypeProto, helper

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.arguments import Arguments, set_input
from onnx_conformance.cases.draft import ONNX_ERRORS, Draft
from onnx_conformance.cases.preconditions import require_defined
from onnx_conformance.cases.text import ir_version_for
from onnx_conformance.protos.declarations import dimensions
from onnx_conformance.protos.editing import remove_named

from .arguments import add_arguments
from .operands import Operands
from .specimens import Operator, Specimen

_TRIES = 8
_LARGEST = 600


@dataclass(eq=False)
class Wanted:
    """An operand that is yet to be made: of a kind, or a number. It then has a name."""

    kind: str | float
    name: str = ""


class Growth(Draft):
    def __init__(self, opset: int, random: Random) -> None:
        imports = [helper.make_opsetid("", opset)]
        model = ModelProto(ir_version=ir_version_for(opset), opset_import=imports)
        model.graph.name = "graph"
        super().__init__(model, random)
        self._used: dict[str, Specimen] = {}

    def apply(
        self, operator: Operator, given: Sequence[str | Wanted], fixed: Mapping[str, Any]
    ) -> Sequence[str]:
        """A node's outputs. It reads `given`, and whatever else it needs is drawn.

        Now and then it looks for arguments that bring back an earlier shape, as an inverse does.
        """
        elements = {self.element(it) for it in given if isinstance(it, str)}
        if not elements & {0, *operator.elements}:
            raise Rejected("onnxruntime has no kernel for this type")
        earlier = [self.shape_of(it.input[0]) for it in self.graph.node if self._reads_tensor(it)]
        undoes = bool(earlier) and self.rarely(3) and operator.name != "Transpose"
        found = None
        for _ in range(_TRIES * (1 + undoes)):
            with suppress(Rejected):
                found = self._draw(operator, given, fixed)
                if not undoes or self.shape_of(found[0].output[0]) in earlier:
                    break
        if found is None:
            raise Rejected(f"{operator.name} does not fit")
        node, names = found
        for wanted, name in zip(given, names, strict=True):
            if isinstance(wanted, Wanted):
                wanted.name = name
        self.graph.node.append(node)
        return list(node.output)

    def grown(self) -> ModelProto:
        """Every result that no node reads is an output."""
        graph = self.graph
        read = {name for node in graph.node for name in node.input}
        for field in (graph.input, graph.initializer):
            remove_named(field, {it.name for it in field} - read)
        for name in (name for node in graph.node for name in node.output if name):
            declarations = graph.value_info if name in read else graph.output
            declarations.add(name=name, type=self.types[name])
        return self.checked()

    def _reads_tensor(self, node: NodeProto) -> bool:
        return bool(node.input) and dimensions(self.type_of(node.input[0])) is not None

    def _draw(
        self, operator: Operator, given: Sequence[str | Wanted], fixed: Mapping[str, Any]
    ) -> tuple[NodeProto, list[str]]:
        specimen = self._specimen(operator)
        like = specimen.node
        node = NodeProto(op_type=like.op_type, domain=like.domain)
        if like.domain and len(self.model.opset_import) == 1:
            self.model.opset_import.extend(it for it in specimen.model.opset_import if it.domain)
        arguments = Arguments.of(self, node)
        # The specimens have optional outputs more often than models do.
        count = len(like.output) if specimen.splits or self.rarely(6) else 1
        outputs = like.output[: max(count, arguments.schema.min_output)]
        node.output.extend(name and self.fresh_name("t") for name in outputs)
        names = self._add_operands(operator, specimen, arguments, given)
        add_arguments(arguments, specimen, fixed)
        self._infer(specimen, arguments)
        require_defined(self, node)
        self._used[operator.name] = specimen
        return node, names

    def _specimen(self, operator: Operator) -> Specimen:
        if operator.name in self._used and not self.rarely(3):
            return self._used[operator.name]
        return operator.specimens[int(len(operator.specimens) * self.random.random() ** 1.7)]

    def _add_operands(
        self,
        operator: Operator,
        specimen: Specimen,
        arguments: Arguments,
        given: Sequence[str | Wanted],
    ) -> list[str]:
        free = specimen.operands
        if not free:
            # Such an operator works on constants alone, unless it is given a computed one.
            results = {name for node in self.graph.node for name in node.output}
            arguments.node.input.extend(it for it in given if it in results)
            return ["" for _ in given]
        if len(given) > len(free):
            raise Rejected("the specimen has too few operands")
        slots = list(free)[: len(given)]
        if len(given) == 1 and (specimen.is_elementwise or specimen.is_variadic):
            slots = [self.pick([slots[0], *free])]
        placed = dict(zip(slots, given, strict=True))
        bound = [(at, it) for at, it in placed.items() if isinstance(it, str)]
        at, lead = min(bound, key=lambda it: self.element(it[1]) == TensorProto.BOOL)
        any_shape = specimen.takes_any_shape
        if any_shape and len(self.shape_of(lead)) not in operator.ranks:
            raise Rejected("onnxruntime does not take this rank")
        operands = Operands(self, lead, free[at], specimen.is_elementwise, any_shape)
        for at in free if len(given) < 2 or not specimen.is_variadic else slots:
            it = placed.get(at)
            name = it if isinstance(it, str) else operands.add(free[at], it.kind if it else None)
            set_input(arguments.node, at, name)
        if specimen.is_variadic and len(given) < 2 and self.rarely(6):
            arguments.node.input.append(operands.add(free[at], None))
        return [arguments.node.input[at] for at in slots]

    def _infer(self, specimen: Specimen, arguments: Arguments) -> None:
        node = arguments.node
        inputs = {name: self.type_of(name) for name in node.input if name}
        constants = {name: self.constants[name] for name in inputs if name in self.constants}
        try:
            types = onnx.shape_inference.infer_node_outputs(
                arguments.schema, node, inputs, constants, opset_imports=self.model.opset_import
            )
        except ONNX_ERRORS as error:
            raise Rejected(str(error)) from None
        # The node may have fewer outputs than the specimen.
        outputs = zip(filter(None, node.output), specimen.model.graph.output, strict=False)
        for name, declared in outputs:
            kind = types.get(name, TypeProto())
            if kind.WhichOneof("value") in (None, "tensor_type") and dimensions(kind) is None:
                kind = self._type_of_first(arguments) if specimen.takes_any_shape else declared.type
            self.types[name] = kind
            sizes = [it.dim_value for it in kind.tensor_type.shape.dim if it.HasField("dim_value")]
            if min(sizes, default=1) < 1 or prod(sizes) > _LARGEST:
                raise Rejected("a result is empty or large")

    def _type_of_first(self, arguments: Arguments) -> TypeProto:
        """For an operator with no inference of its own. The checker objects if that is wrong."""
        if arguments.schema.has_type_and_shape_inference_function or not arguments.node.input:
            raise Rejected(f"onnx cannot infer the rank of {arguments.node.op_type}")
        return self.type_of(arguments.node.input[0])
