"""Reads the values of repeatable flags, such as `x=1,3,600,400`."""

from collections.abc import Sequence


def names(texts: Sequence[str]) -> list[str]:
    return ",".join(texts).replace(",", " ").split()


def name_set(texts: Sequence[str]) -> frozenset[str]:
    return frozenset(names(texts))


def shapes(texts: Sequence[str]) -> dict[str, tuple[int, ...]]:
    found: dict[str, tuple[int, ...]] = {}
    for text in texts:
        name, _, listed = text.rpartition("=")  # A name may hold `=` itself.
        sizes = [size.strip() for size in listed.split(",")] if listed else []
        if not name or not all(size.isdecimal() for size in sizes):
            raise ValueError(f"{text}: expected a name and sizes, as in x=1,3,600,400")
        shape = tuple(map(int, sizes))
        if found.setdefault(name, shape) != shape:
            raise ValueError(f"gives input {name!r} two shapes")
    return found


def axes(texts: Sequence[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for text in texts:
        name, _, listed = text.rpartition("=")
        numbers = [it.strip() for it in listed.split(",")]
        if not name or not all(it.removeprefix("-").isdecimal() for it in numbers):
            raise ValueError(f"{text!r} is not an input and its axes, as in x=0,2,3")
        found[name] = list(dict.fromkeys([*found.get(name, ()), *map(int, numbers)]))
    return found


def ranges(texts: Sequence[str], number: type[float] = float) -> dict[str, tuple[float, float]]:
    """One number stands for both ends."""
    found: dict[str, tuple[float, float]] = {}
    for text in texts:
        name, _, span = text.rpartition("=")
        low, dots, high = span.partition("..")
        try:
            ends = number(low), number(high if dots else low)
        except ValueError:
            name = ""
        if not name:
            example = "x=-1..0.5" if number is float else "N=1..512"
            raise ValueError(f"{text}: expected a name and a range, as in {example}")
        if found.setdefault(name, ends) != ends:
            raise ValueError(f"gives {name!r} two ranges")
    return found
