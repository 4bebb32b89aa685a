"""The ways to run two models where the specification leaves onnxruntime a choice.

The models are equal if they are so under any one reading.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import islice, permutations

import numpy as np
from onnx import AttributeProto, ModelProto, NodeProto, helper, numpy_helper

from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.operators import Behaviour, is_random, operator_of
from onnx_conformance.protos.inlining import has_definition
from onnx_conformance.protos.names import Names, tensor_names
from onnx_conformance.protos.walk import all_nodes

_MOST_PAIRINGS = 24  # All the ways for four random operators that were renamed.


def readings(original: Runner, candidate: Runner) -> Iterator[tuple[Runner, Runner]]:
    """The likeliest first."""
    pairs = [(original, candidate)]
    for pair in _seeded_pairs(*pairs[0]) if original.is_random or candidate.is_random else pairs:
        yield pair
        unsorted = [sum(map(_is_unsorted, it.flow.nodes)) for it in pair]
        counts = any(_is_counted_loop(node) for it in pair for node in it.flow.nodes)
        # A result must not leave more to chance than the original does.
        if (unsorted[0] or counts) and unsorted[1] <= unsorted[0]:
            before, after = (it.with_model(_settled(it.inlined)) for it in pair)
            yield before, after


def by_definitions(original: Runner, candidate: Runner | None = None) -> Runner | None:
    """The original, with the operators that the candidate replaced spelled out by their schemas.

    Without a candidate, any operator may have been replaced.
    """
    smooth = (it for it in original.flow.nodes if operator_of(it).behaviour is Behaviour.SMOOTH)
    ops = {it.op_type for it in smooth if has_definition(it)}
    if candidate is not None:
        ours, theirs = (Counter(n.op_type for n in it.flow.nodes) for it in (original, candidate))
        ops = ops.intersection(ours - theirs if theirs - ours else ())
    with suppress(RunFailed):
        return original.with_definitions_of(ops) if ops else None
    return None


def _is_unsorted(node: NodeProto) -> bool:
    return node.op_type == "TopK" and any(a.name == "sorted" and not a.i for a in node.attribute)


def _is_counted_loop(node: NodeProto) -> bool:
    """Its body's condition is to be ignored, but onnxruntime heeds it."""
    return node.op_type == "Loop" and bool(node.input[0]) and not "".join(node.input[1:2])


def _settled(model: ModelProto) -> ModelProto:
    model = deepcopy(model)
    names = Names(tensor_names(model.graph))
    for node in list(all_nodes(model.graph)):
        if _is_unsorted(node):
            next(it for it in node.attribute if it.name == "sorted").i = 1
        elif _is_counted_loop(node):
            body, always = node.attribute[0].g, names.fresh("always")
            rank = len(body.output[0].type.tensor_type.shape.dim)
            true = numpy_helper.from_array(np.ones([1] * rank, bool))
            body.node.append(helper.make_node("Constant", [], [always], value=true))
            body.output[0].name = always
    return model


def _seeded_pairs(original: Runner, candidate: Runner) -> Iterator[tuple[Runner, Runner]]:
    """Seeded copies, once for each way in which the operators may correspond, likeliest first.

    Within a model each operator gets its own seed, so that merging two of them shows.
    """
    before, after = original.inlined, candidate.inlined
    ours, theirs = ([node.output[0] for node in _unseeded(model)] for model in (before, after))
    by_name = {
        position: ours.index(name)
        for position, name in enumerate(theirs)
        if ours.count(name) == 1 == theirs.count(name)
    }
    renamed = [position for position in range(len(theirs)) if position not in by_name]
    free = [n for n in range(max(len(ours), len(theirs))) if n not in by_name.values()]
    seeded = _seeded(before, {n: n for n in range(len(ours))})
    for numbers in islice(permutations(free, len(renamed)), _MOST_PAIRINGS):
        seeds = by_name | dict(zip(renamed, numbers, strict=True))
        yield original.with_model(seeded), candidate.with_model(_seeded(after, seeds))


def _unseeded(model: ModelProto) -> list[NodeProto]:
    return [
        node
        for node in all_nodes(model.graph)
        if is_random(node) and node.output and all(a.name != "seed" for a in node.attribute)
    ]


def _seeded(model: ModelProto, numbers: dict[int, int]) -> ModelProto:
    copy = deepcopy(model)
    for position, node in enumerate(_unseeded(copy)):
        # Far apart, since neighbouring seeds start alike; below 2^24, since most are floats.
        seed = (numbers[position] + 1) * 7_654_337 % 2**24
        if node.op_type == "Dropout":
            node.attribute.append(helper.make_attribute("seed", seed))
        else:
            node.attribute.add(name="seed", type=AttributeProto.FLOAT, f=seed)
    return copy
