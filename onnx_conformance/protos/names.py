"""The names of tensors: those in use, fresh ones, and renaming."""

from collections import Counter
from collections.abc import Iterable, Mapping

from onnx import GraphProto

from onnx_conformance.protos.walk import all_graphs


class Names:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._tries: Counter[str] = Counter()

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._tries[stem] += 1
            name = f"{stem}_{self._tries[stem]}"
        self._taken.add(name)
        return name


def tensor_names(graph: GraphProto) -> set[str]:
    return {
        name
        for inner in all_graphs(graph)
        for names in (
            (it.name for it in (*inner.input, *inner.output, *inner.initializer)),
            *((*node.input, *node.output) for node in inner.node),
        )
        for name in names
        if name
    }


def rename_tensors(graph: GraphProto, names: Mapping[str, str]) -> None:
    """All at once, so that two may swap."""
    for inner in all_graphs(graph):
        sparse = (it.values for it in inner.sparse_initializer)
        for it in (*inner.input, *inner.output, *inner.value_info, *inner.initializer, *sparse):
            it.name = names.get(it.name, it.name)
        for node in inner.node:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]
