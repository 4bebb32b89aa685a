"""Finding what equals something seen before, while reading as few weights as possible."""

from collections.abc import Callable, Hashable
from hashlib import sha256
from typing import Generic, TypeVar

from onnx_conformance.rewrite import Array

Item = TypeVar("Item")


class Twins(Generic[Item]):
    """Twins agree on two keys. The costly one is taken only where the cheap ones collide."""

    def __init__(
        self, cheap_key: Callable[[Item], Hashable], costly_key: Callable[[Item], Hashable]
    ) -> None:
        self._cheap_key, self._costly_key = cheap_key, costly_key
        self._first: dict[Hashable, Item] = {}
        self._groups: dict[Hashable, dict[Hashable, Item]] = {}

    def earliest(self, item: Item) -> Item:
        """The first twin that was offered, which may be the item itself."""
        key = self._cheap_key(item)
        first = self._first.setdefault(key, item)
        if first is item:
            return item
        if key not in self._groups:
            self._groups[key] = {self._costly_key(first): first}
        return self._groups[key].setdefault(self._costly_key(item), item)


def digest(values: Array) -> Hashable:
    """Equal for equal bits, so 0.0 and −0.0 differ, and a NaN equals itself."""
    if values.dtype.kind == "O":
        return tuple(values.flat)
    return sha256(values.tobytes()).digest()
