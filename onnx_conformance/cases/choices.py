"""Small decisions, drawn through hypothesis so that each one shrinks towards its first option."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from hypothesis import reject
from hypothesis import strategies as st

Option = TypeVar("Option")
Choose = Callable[[int], int]
"""Gives an index below a count: `chooser(draw)`, or `Random.randrange` where nothing shrinks."""
# Into wider ranges hypothesis mixes numbers from whichever source files are imported.
_BASE = 100


class Rejected(Exception):
    """The choices made so far give no valid model."""


@cache
def _indices(count: int) -> st.SearchStrategy[int]:
    if count <= _BASE:
        return st.integers(0, count - 1)
    digits = st.tuples(_indices(-(-count // _BASE)), _indices(_BASE))
    return digits.map(lambda it: (it[0] * _BASE + it[1]) % count)


def chooser(draw: st.DrawFn) -> Choose:
    return lambda count: draw(_indices(count))


def replayer(indices: Iterable[int]) -> Choose:
    """Gives these indices, and after them the first option."""
    left = iter(indices)

    def choose(count: int) -> int:
        if (index := next(left, 0)) >= count:
            raise Rejected(f"there is no option {index} among {count}")
        return index

    return choose


def strategy_of(sample: Callable[[Choose], Option]) -> st.SearchStrategy[Option]:
    @st.composite
    def samples(draw: st.DrawFn) -> Option:
        try:
            return sample(chooser(draw))
        except Rejected:
            reject()

    return samples()


class Choices:
    def __init__(self, choose: Choose) -> None:
        self._choose = choose
        self._sizes: list[int] = []

    def pick(self, options: Sequence[Option]) -> Option:
        """One of the options. Repeat an option to make it likelier."""
        return options[self._choose(len(options)) if len(options) > 1 else 0]

    def integer(self, low: int, high: int) -> int:
        return self.pick(range(low, high + 1))

    def flag(self) -> bool:
        return self.pick((False, True))

    def rarely(self, one_in: int = 8) -> bool:
        """For the far side of a guard: true once in `one_in` draws."""
        return self.integer(1, one_in) == one_in

    def maybe(self, *options: Option) -> Option | None:
        """An optional attribute or input: None half of the time, else one of the options."""
        return self.pick(options) if self.flag() else None

    def subset(self, options: Sequence[Option], at_least: int = 0) -> list[Option]:
        """Some of the options, in any order."""
        return self.permutation(options)[: self.integer(at_least, len(options))]

    def permutation(self, options: Sequence[Option]) -> list[Option]:
        left = list(options)
        return [left.pop(self.integer(0, len(left) - 1)) for _ in options]

    def size(self, low: int = 1, high: int = 4) -> int:
        """A dimension. It often equals an earlier one: square shapes hide mixed-up axes."""
        earlier = [size for size in self._sizes if low <= size <= high]
        # Below 2 come last: hypothesis favours the first option, and a 1 hides most faults.
        fresh = sorted(range(low, high + 1), key=lambda size: size < 2)
        size = self.pick(earlier if earlier and self.rarely(3) else fresh)
        self._sizes.append(size)
        return size

    def shape(self, rank: int, low: int = 1, high: int = 4) -> tuple[int, ...]:
        return tuple(self.size(low, high) for _ in range(rank))

    def broadcast_shape(self, shape: Sequence[int], may_grow: bool = True) -> tuple[int, ...]:
        """A shape that broadcasts with `shape`. Now and then it raises the rank or widens a 1."""
        kept = shape[len(shape) - self.integer(0, len(shape)) :]
        sizes = [size if self.flag() else 1 for size in kept]
        if not (may_grow and self.rarely(6)):
            return tuple(sizes)
        sizes = [1] * (len(shape) - len(sizes)) + sizes
        ones = [axis for axis, size in enumerate(shape) if size == 1]
        if ones and self.flag():
            sizes[self.pick(ones)] = self.size(2, 3)
            return tuple(sizes)
        return (self.pick((1, 1, 2)), *sizes)
