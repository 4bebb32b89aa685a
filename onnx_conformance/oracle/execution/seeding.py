"""Seeds the random operators of two models alike."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice, permutations

from onnx import AttributeProto, ModelProto, NodeProto, helper

from onnx_conformance.protos.walk import all_nodes

_GENERATORS = frozenset(
    {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
    | {"Bernoulli", "Multinomial"}
)
_MOST_PAIRINGS = 24


def is_random(node: NodeProto) -> bool:
    if node.op_type == "Dropout":  # Only with a training_mode input.
        return len(node.input) > 2 and bool(node.input[2])
    return node.op_type in _GENERATORS


def seeded_pairs(before: ModelProto, after: ModelProto) -> Iterator[tuple[ModelProto, ModelProto]]:
    """Seeded copies, once for each way in which the operators may correspond, likeliest first.

    Within a model each operator gets its own seed, so that merging two of them shows.
    """
    ours, theirs = ([node.output[0] for node in _unseeded(model)] for model in (before, after))
    by_name = {
        position: ours.index(name)
        for position, name in enumerate(theirs)
        if ours.count(name) == 1 == theirs.count(name)
    }
    renamed = [position for position in range(len(theirs)) if position not in by_name]
    free = [n for n in range(max(len(ours), len(theirs))) if n not in by_name.values()]
    seeded_before = _seeded(before, {n: n for n in range(len(ours))})
    for numbers in islice(permutations(free, len(renamed)), _MOST_PAIRINGS):
        yield seeded_before, _seeded(after, by_name | dict(zip(renamed, numbers, strict=True)))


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
