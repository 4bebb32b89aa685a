"""A model split into what must match exactly and the floats that may differ in last digits."""

from collections.abc import Sequence

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from onnx_conformance.files.golden_text.floats import TOLERANCES, Floats, digest
from onnx_conformance.files.golden_text.printer import Printer, identifier
from onnx_conformance.files.golden_text.tensors import content
from onnx_conformance.protos.walk import operator_counts

_SUMMARY_DOMAIN = "onnx_conformance.golden"
_OPERATORS_LISTED = 200


class Outline(Printer):
    """Inner names become numbers: optimizers take them from counters that outlive a model."""

    def __init__(self, model: ModelProto) -> None:
        super().__init__(limit=0)
        graph = model.graph
        weights = {weight.name for weight in graph.initializer}
        fed = [value for value in graph.input if value.name not in weights]
        self._interface = {identifier(value.name) for value in (*fed, *graph.output)}
        self._numbers: dict[str, int] = {}
        self.numerals: list[Floats] = []
        self.structure = self.model(model)

    def matches(self, other: "Outline") -> bool:
        pairs = zip(self.numerals, other.numerals, strict=True)
        return self.structure == other.structure and all(a.close_to(b) for a, b in pairs)

    def graph(self, graph: GraphProto) -> str:
        self._number_by_use(graph)
        return super().graph(graph)

    def title(self, graph: GraphProto) -> str:
        return "graph"

    def inputs(self, graph: GraphProto) -> list[ValueInfoProto]:
        places = {weight.name: place for place, weight in enumerate(self.weights(graph))}
        return sorted(graph.input, key=lambda value: places.get(value.name, -1))

    def weights(self, graph: GraphProto) -> list[TensorProto]:
        return sorted(super().weights(graph), key=lambda weight: self._number(weight.name))

    def name(self, name: str) -> str:
        spelled = identifier(name)
        return spelled if spelled in self._interface else f"%{self._number(name)}"

    def floats(self, values: Sequence[float]) -> str:
        tolerance = TOLERANCES[TensorProto.FLOAT]
        self.numerals.append(Floats(np.array(values, np.float32), tolerance))
        return f"{len(values)} floats"

    def data(self, tensor: TensorProto) -> str:
        data = content(tensor)
        if isinstance(data, str):
            return data
        self.numerals.append(data)
        return "floats"

    def _number_by_use(self, graph: GraphProto) -> None:
        """In the order of the text, which sorts attributes, since an If has two subgraphs."""
        for node in graph.node:
            for name in (*node.input, *node.output):
                self._number(name)
            for attribute in sorted(node.attribute, key=lambda attribute: attribute.name):
                if attribute.HasField("g"):
                    self._number_by_use(attribute.g)

    def _number(self, name: str) -> int:
        return self._numbers.setdefault(identifier(name), len(self._numbers))


def summary(model: ModelProto) -> ModelProto:
    """Stands for a model whose graph is too long to store: counts, a hash and a fingerprint."""
    outline = Outline(model)
    traits: list[float] = []
    for floats in outline.numerals:
        mark = floats.fingerprint()
        norm = mark.norm or 1.0  # scaled, so that a tensor of small values counts as much
        traits += [np.log(norm), *np.divide(mark.sums, norm)]
        outline.structure += mark.extremes
    counts = operator_counts(model).most_common(_OPERATORS_LISTED)
    nodes = [
        helper.make_node("Count", [], [operator[:100]], domain=_SUMMARY_DOMAIN, nodes=count)
        for operator, count in sorted(counts)
    ]
    hashed = digest(outline.structure.encode())
    nodes.append(helper.make_node("Hash", [], ["graph"], domain=_SUMMARY_DOMAIN, sha256=hashed))
    weights = numpy_helper.from_array(np.array(traits, np.float32), "weights")
    graph = helper.make_graph(nodes, "summary", [], [], [weights])
    opsets = [helper.make_opsetid(_SUMMARY_DOMAIN, 1)]
    return helper.make_model(graph, ir_version=model.ir_version, opset_imports=opsets)


def is_summary(model: ModelProto) -> bool:
    return any(opset.domain == _SUMMARY_DOMAIN for opset in model.opset_import)
