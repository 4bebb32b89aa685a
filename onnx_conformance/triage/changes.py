"""What an optimizer changed, read from its input and its output alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from onnx import ModelProto, NodeProto, checker, shape_inference

from onnx_conformance.protos.index import GraphIndex

_Operation = tuple[str, str, tuple[bytes, ...]]


class Change(NamedTuple):
    """Connected nodes of the original's main graph that the result does not hold as they were."""

    nodes: tuple[int, ...]
    rewritten: tuple[int, ...]
    """Without those that were only wired anew, unless there are no others."""


def changes(before: ModelProto, after: ModelProto) -> list[Change]:
    survivors = defaultdict(list)
    for node in after.graph.node:
        survivors[_operation(node)].append(node)
    stored = {tensor.name: tensor for tensor in after.graph.initializer}
    edited = {it.name for it in before.graph.initializer if stored.get(it.name, it) != it}
    functions = {it.name for it in before.functions if it not in after.functions}

    changed, rewired = [], set()
    for index, node in enumerate(before.graph.node):
        if node.op_type == "Constant":
            continue
        is_intact = node.op_type not in functions and edited.isdisjoint(node.input)
        twins = survivors[_operation(node)] if is_intact else []
        matches = [(it.input == node.input, it.output == node.output) for it in twins]
        if (True, True) not in matches:
            changed.append(index)
            if any(map(any, matches)):
                rewired.add(index)
    return [
        Change(tuple(sorted(region)), tuple(sorted(region - rewired or region)))
        for region in connected(GraphIndex(before.graph), changed)
    ]


def operators_of(model: ModelProto, nodes: Iterable[int]) -> Counter[str]:
    return Counter(sorted(model.graph.node[index].op_type for index in nodes))


def is_unchanged(before: ModelProto, after: ModelProto) -> bool:
    """Whether the two differ at most in value_info that the checker accepts, and in labels."""
    if before == after:
        return True
    for field in ("node", "initializer", "sparse_initializer", "input", "output"):
        if getattr(before.graph, field) != getattr(after.graph, field):
            return False
    for field in ("functions", "opset_import", "ir_version"):
        if getattr(before, field) != getattr(after, field):
            return False
    return passes_checker(after)


def passes_checker(model: ModelProto) -> bool:
    with suppress(checker.ValidationError, shape_inference.InferenceError, ValueError):
        checker.check_model(model, full_check=True)
        return True
    return False


def _operation(node: NodeProto) -> _Operation:
    attributes = sorted(it.SerializeToString() for it in node.attribute)
    return node.domain, node.op_type, tuple(attributes)


def connected(index: GraphIndex, nodes: Iterable[int]) -> Iterator[set[int]]:
    """Groups those of the nodes that share a tensor."""
    unvisited = dict.fromkeys(nodes)
    while unvisited:
        region, waiting, seen = set(), [next(iter(unvisited))], {""}
        while waiting:
            if (at := waiting.pop()) in unvisited:
                del unvisited[at]
                region.add(at)
                for name in {*index.reads[at], *index.nodes[at].output} - seen:
                    seen.add(name)
                    waiting += [*index.readers[name], index.producers.get(name, at)]
        yield region
