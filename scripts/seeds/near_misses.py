"""The graphs of the family `identities`: each pattern, and those that differ in one thing."""

from collections.abc import Iterator, Mapping
from itertools import islice
from random import Random

from onnx import ModelProto, TensorProto

from generators.seeds.identities.patterns import forms, patterns
from generators.variations.numbers import change_signs
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.mutations import Step, mutate, nodes, tensors
from onnx_conformance.cases.preconditions import is_elementwise
from onnx_conformance.oracle import why_unrunnable
from scripts.seeds.covering import cover, traits


def _other_sign(draft: Draft) -> None:
    draft.pick(list(change_signs(draft)))[1]()


def _along_an_axis(draft: Draft) -> None:
    """What holds for a scalar, or along one axis, is easily taken to hold along any."""
    readers = [it for it in draft.operators() if is_elementwise(draft.schema(it))]
    node, name = draft.pick([(it, x) for it in readers for x in it.input if x in draft.constants])
    result, old = draft.shape_of(node.output[0]), draft.values(name)
    axis = draft.pick(range(len(result)))
    shape = (result[axis], *[1] * (len(result) - axis - 1))
    draft.set_values(name, draft.weights(shape, old.dtype, positive=old.min() > 0))


def _integers(draft: Draft) -> None:
    tensors.retype(draft, TensorProto.FLOAT, TensorProto.INT32)


# The most graphs for each step, from a plain form and from one with another option. A guard most
# often asks about an argument. The sum is what the default suite has time for.
_FROM_PLAIN: dict[Step, int] = {
    nodes.redraw_argument: 8,
    nodes.toggle_optional_input: 2,
    nodes.swap_operands: 1,
    _along_an_axis: 2,
    tensors.broadcast_operand: 1,
    tensors.change_constant: 1,
    _other_sign: 2,
    _integers: 1,
}
_FROM_OTHERS: dict[Step, int] = {nodes.redraw_argument: 1, _along_an_axis: 1, _other_sign: 1}
_TRIES_A_GRAPH = 8
_PAIRS_OF_OPTIONS = 6


def near_misses() -> Iterator[ModelProto]:
    for pattern in patterns():
        random, pairs = Random(pattern), []
        for changes, model in forms(pattern):
            if changes == 2:
                pairs.append(model)
                continue
            yield model
            yield from _neighbours(model, _FROM_OTHERS if changes else _FROM_PLAIN, random)
        yield from random.sample(pairs, min(len(pairs), _PAIRS_OF_OPTIONS))


def _neighbours(model: ModelProto, steps: Mapping[Step, int], random: Random) -> list[ModelProto]:
    chosen: list[ModelProto] = []
    known = set(traits(model))
    for step, count in steps.items():
        drawn = (mutate(model, random, {step: 1}, tries=2) for _ in range(count * _TRIES_A_GRAPH))
        distinct = {frozenset(traits(it)): it for it in drawn if it}
        mutants = list(distinct.values())
        best = (mutants[it] for it in cover(dict(enumerate(distinct)), known))
        chosen += islice((it for it in best if why_unrunnable(it) is None), count)
    return chosen
