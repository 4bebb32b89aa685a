"""A rewrite with one guard that its faulty form lacks, and the driver that applies either form."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from onnx import GraphProto, ModelProto, NodeProto, helper

from benchmarks.planted.matching import Editor, NoMatch, Term
from onnx_conformance import cases
from onnx_conformance.protos.walk import all_graphs, subgraphs

Rewrite = Callable[[Editor, Term, bool], Term]
"""Gives what replaces a node's first output. Its guard reads `need(faulty or ...)`."""


@dataclass(frozen=True)
class PlantedPass:
    rewrite: Rewrite
    roots: frozenset[str]
    first_opset: int
    example: cases.ModelSource
    """A model that the twin rewrites."""
    witness: cases.ModelSource
    """A model that only the faulty form gets wrong."""

    @property
    def name(self) -> str:
        return self.rewrite.__name__

    @property
    def faulty_spec(self) -> str:
        return f"{self.rewrite.__module__}:{self.name}.faulty"

    def faulty(self, model: ModelProto) -> ModelProto:
        return self._applied(model, faulty=True)

    def sound(self, model: ModelProto) -> ModelProto:
        return self._applied(model, faulty=False)

    def _applied(self, model: ModelProto, faulty: bool) -> ModelProto:
        """The model itself where nothing matches, and otherwise a changed copy."""
        if self.roots.isdisjoint(node.op_type for node in model.graph.node):
            return model
        editor = Editor(deepcopy(model))
        graph = editor.model.graph
        nodes = [new for node in graph.node for new in self._rewritten(editor, node, faulty)]
        if len(nodes) == len(graph.node):
            return model
        live = deepcopy(_live(nodes, graph))
        del graph.node[:]
        graph.node.extend(live)
        return editor.model

    def _rewritten(self, editor: Editor, node: NodeProto, faulty: bool) -> list[NodeProto]:
        output = Term(editor, node.output[0] if node.output else "")
        if output.op not in self.roots or editor.opset < self.first_opset:
            return [node]
        editor.made = []
        try:
            result = self.rewrite(editor, output, faulty)
        except NoMatch:
            return [node]
        # The node stays for the sake of its other outputs, but no later match looks through it.
        del editor.producers[output.name]
        retired = deepcopy(node)
        retired.output[0] = editor.fresh_name()
        return [retired, *editor.made, helper.make_node("Identity", [result.name], [output.name])]


def planted(
    roots: str, example: str, change: tuple[str, str], *, since: int = 13, **constants: Any
) -> Callable[[Rewrite], PlantedPass]:
    """`example` is ONNX text, and replacing one of its parts by another gives the witness."""
    settings = {"opset": max(since, 18), "domains": {"ai.onnx.ml": 2}, **constants}
    models = (cases.model(text, **settings) for text in (example, example.replace(*change)))
    return lambda rewrite: PlantedPass(rewrite, frozenset(roots.split()), since, *models)


def _live(nodes: list[NodeProto], graph: GraphProto) -> list[NodeProto]:
    wanted, live = {value.name for value in graph.output}, []
    for node in reversed(nodes):
        if wanted.intersection(filter(None, node.output)):
            live.append(node)
            wanted.update(node.input)
            for body in (inner for outer in subgraphs(node) for inner in all_graphs(outer)):
                wanted.update(name for inner in body.node for name in inner.input)
                wanted.update(value.name for value in body.output)
    return live[::-1]
