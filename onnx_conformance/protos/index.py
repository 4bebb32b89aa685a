"""Who writes and who reads each tensor of one graph, and the slices that follow from that."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from copy import deepcopy
from functools import cached_property

from onnx import GraphProto, ModelProto, NodeProto, TensorProto

from onnx_conformance.protos.editing import constant_tensor
from onnx_conformance.protos.walk import all_graphs, captured_names


class GraphIndex:
    """Nodes go by their position. One with subgraphs also reads the names that these capture."""

    def __init__(self, graph: GraphProto, nested: bool = False) -> None:
        """With `nested`, the nodes of subgraphs are listed too. No name may then repeat."""
        self.graph = graph
        self.graphs = list(all_graphs(graph)) if nested else [graph]
        self.nodes: list[NodeProto] = [node for it in self.graphs for node in it.node]
        self.reads = [[*filter(None, it.input), *captured_names(it)] for it in self.nodes]
        self.producers = {
            name: at for at, node in enumerate(self.nodes) for name in node.output if name
        }

    @cached_property
    def readers(self) -> dict[str, list[int]]:
        """Empty for a name that no node reads."""
        readers = defaultdict(list)
        for at, names in enumerate(self.reads):
            for name in dict.fromkeys(names):
                readers[name].append(at)
        return readers

    @cached_property
    def constants(self) -> dict[str, TensorProto]:
        """The initializers, and the tensors of Constant nodes."""
        held = ((it.output[0], constant_tensor(it)) for it in self.nodes if it.output)
        return {it.name: it for graph in self.graphs for it in graph.initializer} | {
            name: tensor for name, tensor in held if tensor is not None
        }

    def producer(self, name: str) -> NodeProto | None:
        return self.nodes[self.producers[name]] if name in self.producers else None

    def ancestors(
        self,
        names: Iterable[str],
        stop: Container[str] = (),
        through: Callable[[NodeProto], bool] | None = None,
    ) -> set[int]:
        """The backward slice: the nodes on which these tensors depend.

        It ends at the tensors in `stop`, and behind each node that `through` refuses.
        """
        found: set[int] = set()
        pending = list(names)
        while pending:
            name = pending.pop()
            at = self.producers.get(name)
            if at is not None and at not in found and name not in stop:
                found.add(at)
                if through is None or through(self.nodes[at]):
                    pending += self.reads[at]
        return found

    def descendants(self, names: Iterable[str]) -> set[int]:
        """The forward slice: the nodes that depend on these tensors."""
        found: set[int] = set()
        pending = list(names)
        while pending:
            for at in self.readers[pending.pop()]:
                if at not in found:
                    found.add(at)
                    pending += filter(None, self.nodes[at].output)
        return found

    @cached_property
    def order(self) -> list[int]:
        """Each node after those that it reads from, and otherwise where the graph has it."""
        pending = list(reversed(range(len(self.nodes))))
        ordered: dict[int, None] = {}
        entered = set()  # A broken graph may hold a cycle.
        while pending:
            at = pending.pop()
            needs = [self.producers[name] for name in self.reads[at] if name in self.producers]
            if at in entered or all(need in ordered for need in needs):
                ordered[at] = None
            else:
                entered.add(at)
                pending += [at, *needs]
        return list(ordered)


def cut_to(model: ModelProto, outputs: Iterable[str]) -> ModelProto:
    """A copy without the nodes that these outputs do not need. The others stay declared."""
    needed, part = GraphIndex(model.graph).ancestors(outputs), deepcopy(model)
    del part.graph.node[:]
    part.graph.node.extend(model.graph.node[at] for at in sorted(needed))
    return part
