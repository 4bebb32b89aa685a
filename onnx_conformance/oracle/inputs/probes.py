"""The inputs that are tried without looking inside a model: the more can hide, the more of them.

Each probe is a series of samples, of which the first that the original accepts is used.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice, product
from math import ceil, prod
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, is_float
from onnx_conformance.oracle.inputs.dictionary import FEW_ELEMENTS, Dictionary, nearness
from onnx_conformance.oracle.inputs.roles import Input
from onnx_conformance.oracle.inputs.sizes import Sizes, resized
from onnx_conformance.oracle.inputs.spaces import SHORT_AXIS, Sample, Space, TooLarge
from onnx_conformance.oracle.inputs.values import Style, confined, largest_float, rng
from onnx_conformance.oracle.operators import Behaviour, Use

Probe = Iterable[Sample]

# Random values show any difference between two polynomials (the Schwartz-Zippel lemma); the other
# styles are there for terms that are small, for poles, and for what lies far out.
_STYLES = {
    Behaviour.MOVES: [Style.SMALL],
    Behaviour.POLYNOMIAL: [Style.MIXED, Style.TIES, Style.LARGE],
    Behaviour.SMOOTH: [Style.POSITIVE, Style.TINY, Style.ZEROS],
    Behaviour.BENDS: [Style.NEGATIVE, Style.HUGE],
}
_STYLES_NEAR_ONE = [Style.UNIT, Style.TIES, Style.POSITIVE]
# An operator that is not understood may want several entries in a row, as an n-gram does.
_DRAWS_OF_FEW = {Behaviour.STEPS: 8, Behaviour.UNKNOWN: 48}
_MUTATIONS = 96  # Twice as many still cover all pairs of a dozen numbers.
_MOST_BOOLEANS_IN_ALL_COMBINATIONS = 6  # 64 runs.
_AT_CONSTANTS = 12  # Enough for two constants on each side of a region.
_MOST_SINGLED_OUT = 6  # Anonymous sizes may run to hundreds, and each costs runs.
_LONGEST_FROM_DICTIONARY = 2**14  # Longer axes are left to the directed search.
_SCALES = (0.5, 0.6, 0.75, 1, 1, 1.25, 1.5, 2, 2.5, 3)


def usual_sizes(space: Space, start: Sample) -> Iterator[Probe]:
    """Other sizes, ones, an empty cache, symbols that happen to be equal, and each rank."""
    planner = space.planner
    if not space.symbols_behind(start.feed, space.original):
        return
    yield from (_at(space, start, it) for it in planner.others(start.sizes))
    if len(symbols := planner.symbols[:_MOST_SINGLED_OUT]) > 1:
        yield from (_at(space, start, [{it: 1}]) for it in symbols)
        yield _at(space, start, [dict.fromkeys(symbols, min(max(start.sizes.values()), 16))])
    for rank, size in product(planner.ranks[:_MOST_SINGLED_OUT], range(6)):
        yield _at(space, start, [{rank: size}])


def given_ends(
    space: Space, start: Sample
) -> Iterator[tuple[str, int, Callable[[], Sample | None]]]:
    """Each end of the user's limits. A sum of sizes is brought there by one of its terms."""
    planner = space.planner
    for symbol, size in ((symbol, it) for symbol, ends in planner.limits.items() for it in ends):
        if (term := planner.free_part(symbol)) in start.sizes:
            share = size - planner.size(symbol, start.sizes) + start.sizes[term]
            yield symbol, size, partial(space.with_size, start, term, max(share, 0))


def probes(
    space: Space,
    start: Sample,
    dictionary: Dictionary,
    behaviour: Behaviour,
    sizes: Iterable[Probe] = (),
) -> Iterator[Probe]:
    inputs = list(space.inputs.values())
    if not all(is_float(it.dtype) and not it.container for it in inputs):
        behaviour = max(behaviour, Behaviour.SMOOTH)
    styles = [it for kind, some in _STYLES.items() if kind <= behaviour for it in some]
    styles = _STYLES_NEAR_ONE if space.near_one else styles
    if behaviour > Behaviour.MOVES and any(
        np.size(start.feed[it.name]) < 4 for it in inputs if not it.container
    ):
        styles = [*styles, Style.UNIT, *styles[:4]]  # One number shows one sign at a time.
    yield from (_styled(space, start, it, dictionary) for it in styles[:3] if inputs)
    yield from sizes
    if not inputs:
        return
    yield from (_styled(space, start, it, dictionary) for it in styles[3:])
    if behaviour >= Behaviour.SMOOTH and len(inputs) > 1:
        for name, style in islice(product(space.inputs, styles[::-1]), 4 * len(styles)):
            yield [_restyled(space, start, {name: style}, dictionary)]
    yield from ([it] for it in _booleans(space, start))
    for name in (it.name for it in inputs if isinstance(start.feed[it.name], list)):
        yield [start.with_values({name: []})]
    yield from ([it] for it in islice(mutations(space, start, dictionary), _MUTATIONS))
    if behaviour >= Behaviour.BENDS and not space.near_one:
        yield from ([it] for it in islice(_at_constants(space, start, dictionary), _AT_CONSTANTS))
        for _ in range(_DRAWS_OF_FEW.get(behaviour, 0)):
            yield _styled(space, start, Style.FEW, dictionary)
        counts = ((it, max(np.size(start.feed[it.name]), 1)) for it in inputs if not it.container)
        turns = max((ceil(len(dictionary.pool(it.dtype)) / size) for it, size in counts), default=0)
        yield from (_styled(space, start, Style.SWEEP, dictionary, it) for it in range(turns))


def _restyled(
    space: Space,
    base: Sample,
    styles: dict[str, Style],
    dictionary: Dictionary,
    turn: int | None = None,
) -> Sample:
    return base.with_values(space.drawn(space.shapes(base), base.sizes, styles, dictionary, turn))


def _styled(
    space: Space, base: Sample, style: Style, dictionary: Dictionary, turn: int | None = None
) -> Probe:
    """All inputs anew; or else only those that the original is unlikely to be strict about."""
    lenient = [name for name, it in space.inputs.items() if not it.is_setting]
    floats = [name for name in lenient if is_float(space.inputs[name].dtype)]
    for names in dict.fromkeys(map(tuple, filter(None, (space.inputs, lenient, floats)))):
        yield _restyled(space, base, dict.fromkeys(names, style), dictionary, turn)


def _at(space: Space, start: Sample, proposals: Iterable[Sizes]) -> Probe:
    for sizes in proposals:
        with suppress(TooLarge):
            if sample := space.at(start, start.sizes | sizes):
                yield sample


def _long(space: Space, start: Sample, symbol: str, positions: list[Input], size: int) -> Probe:
    with suppress(TooLarge):
        if sample := space.with_size(start, symbol, size + 2):
            values = ((it, np.full(sample.feed[it.name].shape, size)) for it in positions)
            yield sample.with_values({it.name: confined(it, value) for it, value in values})


def further_sizes(
    space: Space, start: Sample, dictionary: Dictionary, behaviour: Behaviour
) -> Iterator[Probe]:
    planner, typical = space.planner, start.sizes
    if not (symbols := space.symbols_behind(start.feed, space.original)[:_MOST_SINGLED_OUT]):
        return
    symbols = [it for it in symbols if it not in planner.ranks]
    yield from (_at(space, start, [resized(typical, it, typical[it] + 1)]) for it in symbols)
    axes = [it for it in symbols if it not in planner.batches] or symbols
    numbers = (abs(it) for it in dictionary.numbers if isinstance(it, int))
    # A long size that a tensor has already is most likely that of its features, in a shape.
    tensors = [*start.feed.values(), *space.start.expected] if behaviour <= Behaviour.SMOOTH else []
    taken = {size for it in tensors for size in getattr(it, "shape", ()) if size >= SHORT_AXIS}
    lengths = (it for it in numbers if 1 < it < _LONGEST_FROM_DICTIONARY and it not in taken)
    mentioned = list(dict.fromkeys(lengths))[:4]
    # Each remainder of a small stride, a longer axis, and the sizes that the nodes mention.
    sizes = {*((2, 3, 5, 7) if dictionary.numbers else ()), SHORT_AXIS // 2 - 1}
    for size in sorted(sizes.union(mentioned, (it + 1 for it in mentioned))):
        yield _at(space, start, [dict.fromkeys(axes, size), *({it: size} for it in axes[::-1])])
    if behaviour < Behaviour.BENDS:
        return
    # A position tells only on an axis that has it, and a count may pass the end of a narrow type.
    positions = [it for it in space.inputs.values() if it.dtype.kind in "biu" and not it.container]
    levels = (int(it) for it in dictionary.numbers if isinstance(it, float) and it.is_integer())
    far = [it for it in levels if SHORT_AXIS < it < 4 * _LONGEST_FROM_DICTIONARY][:2]
    for size, symbol in product([*(mentioned if positions else ()), *far], axes[:2]):
        yield _long(space, start, symbol, positions, size + 3)


def _at_constants(space: Space, start: Sample, dictionary: Dictionary) -> Iterator[Sample]:
    """Each element on either side of its own constant, or cancelling it so that none stands out."""
    numeric = [it for it in space.inputs.values() if it.dtype.kind in "fi" and not it.container]
    for tensor, it in ((tensor, it) for tensor in dictionary.tensors() for it in numeric):
        shape = start.feed[it.name].shape
        if tensor.dtype != it.dtype or not _broadcasts(tensor.shape, shape):
            continue
        level = np.broadcast_to(np.where(np.abs(tensor) <= largest_float(it), tensor, 0), shape)
        step = nearness(it.dtype) * np.abs(level) if is_float(it.dtype) else 1
        for values in (level + step, level - step, -level):
            yield start.with_values({it.name: confined(it, values)})


def _broadcasts(dims: Sequence[int], shape: Sequence[int]) -> bool:
    pairs = zip(reversed(dims), reversed(shape), strict=False)
    return len(dims) <= len(shape) and all(dim in (1, size) for dim, size in pairs)


def _booleans(space: Space, start: Sample) -> Iterator[Sample]:
    """All combinations of a few; otherwise each element, or each column, against the rest."""
    values = {
        n: start.feed[n]
        for n, it in space.inputs.items()
        if it.dtype.kind == "b" and not it.container
    }
    counts = [
        next((n for n in (it.size, *it.shape[-1:]) if 0 < n <= FEW_ELEMENTS), 1)
        for it in values.values()
    ]
    if (total := sum(counts)) <= _MOST_BOOLEANS_IN_ALL_COMBINATIONS:
        settings = np.array(list(product((True, False), repeat=total)))
    else:
        alone = np.vstack([np.zeros(total, bool), np.eye(total, dtype=bool)])
        settings = np.vstack([alone, ~alone])
    for setting in settings if values else ():
        parts = zip(values.items(), np.split(setting, np.cumsum(counts)[:-1]), strict=True)
        yield start.with_values({name: np.resize(part, it.shape) for (name, it), part in parts})


def mutations(
    space: Space, start: Sample, dictionary: Dictionary, walks: bool = False
) -> Iterator[Sample]:
    """Other numbers in the small inputs that steer an operator, where few combinations are valid.

    With `walks`, each sample builds on the last, and there is no end to them.
    """
    dims = {size for shape in space.shapes(start).values() for size in shape}
    pools = {
        name: pool
        for name, it in space.inputs.items()
        if it.is_setting and 0 < getattr(start.feed[name], "size", 0) <= FEW_ELEMENTS
        if len(pool := _settings(it, sorted(dims), dictionary))
    }
    places = [(name, at) for name in pools for at in range(start.feed[name].size)]
    if prod(len(pools[name]) for name, _ in places) <= 2 * _MUTATIONS:
        choices: Iterable[Any] = (
            zip(places, it, strict=True) for it in product(*(pools[name] for name, _ in places))
        )
        choices = chain(choices) if places else ()
    else:
        chosen = (
            [places[n] for n in rng.randint(len(places), size=1 + turn % 3)] for turn in count()
        )
        choices = ([(it, rng.choice(pools[it[0]])) for it in some] for some in chosen)
    for choice in choices:
        values = {name: start.feed[name].copy() for name in pools}
        for (name, at), value in choice:
            values[name].flat[at] = value
        sample = start.with_values(values)
        start = sample if walks else start
        yield sample


def _settings(it: Input, dims: Sequence[int], dictionary: Dictionary) -> Array:
    if it.dtype.kind not in "iuf" or it.use in (Use.AXES, Use.MASK, Use.RATIO, Use.SCALE):
        return np.zeros(0)
    if is_float(it.dtype) and it.use in (Use.COUNT, Use.DATA):
        return confined(it, np.array(_SCALES if it.use is Use.COUNT else ()))
    small = [it for it in dictionary.numbers if isinstance(it, int) and abs(it) < SHORT_AXIS][:4]
    numbers = np.unique(
        [*range(-2, 6), *dims, *(it + 1 for it in dims), *(-it for it in dims), *small]
    )
    least = {Use.COUNT: 0, Use.PARTS: 0, Use.LENGTH: 1, Use.SHAPE: -1}.get(it.use, -np.inf)
    return np.unique(confined(it, numbers[(numbers >= least) & (np.abs(numbers) < 2**10)]))
