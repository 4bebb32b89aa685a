"""Works out how the symbols in the inputs' shapes may relate, as in total = past + sequence."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from onnx import NodeProto

from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.operators import moves_values, operator_of, reads_values
from onnx_conformance.protos.declarations import Dimension

Relation = Mapping[str, Sequence[int | str]]
"""For a symbol, the terms whose sum it is."""

_MOST_RELATIONS = 16  # Each costs a run that fails, and the likeliest come first.
_MOST_JOINS = 2  # Every layer joins the same lengths.
_NAME_OF_A_CACHE = re.compile(r"(past|cache)\w*$")


def relation_in_names(symbols: Collection[str]) -> Relation:
    """Exporters write such names as `past_length + 1`."""
    sums = {s: [term.strip() for term in s.split("+")] for s in symbols if "+" in s}
    return {
        symbol: [int(term) if term.isdecimal() else term for term in terms]
        for symbol, terms in sums.items()
        if all(term.isdecimal() or term in symbols for term in terms)
    }


class Symbols:
    """What a graph does with the axes of its inputs."""

    def __init__(self, dims: Mapping[str, Sequence[int | str] | None], flow: Dataflow) -> None:
        self._dims = {name: shape for name, shape in dims.items() if shape}
        self._flow = flow

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        """For each symbol, the inputs that have it."""
        owners: dict[str, list[str]] = {}
        for name, dims in self._dims.items():
            for symbol in (dim for dim in dims if isinstance(dim, str)):
                owners.setdefault(symbol, []).append(name)
        return owners

    def only_in(self, inputs: Collection[str]) -> set[str]:
        return {s for s, owners in self._owners.items() if all(o in inputs for o in owners)}

    def is_batch(self, symbol: str) -> bool:
        leads = any(dims[0] == symbol for dims in self._dims.values() if len(dims) > 1)
        return leads and all(symbol not in terms for terms in self._joins)

    def is_cache(self, symbol: str) -> bool:
        """Whether it is named so, or its inputs are only measured, or appended to along it."""
        if _NAME_OF_A_CACHE.match(symbol):
            return True
        owners = self._owners[symbol]
        uses = [use for name in owners for use in self._flow.operands(name, _only_moves)]
        read = [use for use in uses if reads_values(use[0])]
        if not read:
            return len(owners) < len(self._dims)
        ends = [use for use in read if not _only_moves(*use)]
        return bool(ends) and all(_appends(*use) for use in ends) and symbol in self._pasts

    def relations(self, totals: Sequence[str]) -> list[Relation]:
        """Each way in which one of `totals` may be the length of an axis that the graph joins."""
        if not totals or not self._joins:
            return []
        found = (it for total in sorted(totals, key=self.is_batch) for it in self._sums(total))
        return list(islice(found, _MOST_RELATIONS))

    def _sums(self, total: str) -> Iterator[Relation]:
        if total in self._pasts:
            return
        batches = [symbol for symbol in self._owners if self.is_batch(symbol)]
        rest = [s for s in self._owners if s not in (total, *self._pasts, *batches)]
        fillers: list[int | str] = [*rest, 1]
        for join in [terms for terms in self._joins if total not in terms][:_MOST_JOINS]:
            for unknown in fillers if None in join else fillers[:1]:
                loose = {total: [unknown if term is None else term for term in join]}
                yield loose
                # Where sizes are anonymous, each input has a symbol of its own for the same thing.
                groups = (batches, self._pasts, rest)
                tied = {symbol: group[:1] for group in groups for symbol in group[1:]}
                if tied and total not in batches:
                    yield {**tied, **loose}

    @cached_property
    def _pasts(self) -> list[str]:
        return [*dict.fromkeys(terms[0] for terms in self._joins if isinstance(terms[0], str))]

    @cached_property
    def _joins(self) -> list[tuple[Dimension, ...]]:
        """The lengths that are laid end to end, with None for those that inference loses."""
        joins = (self._join(node) for node in self._flow.nodes)
        return [*dict.fromkeys(it for it in joins if any(isinstance(term, str) for term in it))]

    def _join(self, node: NodeProto) -> tuple[Dimension, ...]:
        if node.op_type == "Concat":
            axis = next((a.i for a in node.attribute if a.name == "axis"), 0)
            return tuple(self._length(name, axis) for name in node.input)
        if (position := operator_of(node).cache) is not None and position < len(node.input):
            return self._length(node.input[position], -2), None
        return ()

    def _length(self, name: str, axis: int) -> Dimension:
        shape = self._flow.shape(name)
        length = shape[axis] if -len(shape) <= axis < len(shape) else None
        return length if isinstance(length, int) or length in self._owners else None


def _only_moves(node: NodeProto, position: int) -> bool:
    return node.op_type != "Concat" and moves_values(node, position)


def _appends(node: NodeProto, position: int) -> bool:
    return node.op_type == "Concat" or position >= (operator_of(node).cache or position + 1)
