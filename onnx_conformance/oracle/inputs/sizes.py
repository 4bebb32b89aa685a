"""Proposes sizes for the dynamic dimensions of a model's inputs."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from onnx import NodeProto, ValueInfoProto

from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.relations import Relation, Symbols, relation_in_names
from onnx_conformance.oracle.operators import operator_of
from onnx_conformance.oracle.settings import Shapes
from onnx_conformance.protos.declarations import dimensions, format_shape, symbols_of

Sizes = dict[str, int]
"""A size for each free symbol."""

_USUAL_SIZES = (4, 6, 8, 12, 16, 32, 48, 64, 128, 224, 256, 384, 512, 1024, 2048, 4096, 16000)
_UNRANKED_SIZES = (2, 3, 4, 5, 2)  # An input of unknown rank takes the first few.
# In a deep model kernels follow each other, and three of 3 by 3 with a stride want an extent of 9.
# From a stride of 8 on, a network has skip connections, which want its multiples.
_DEEP_NODES, _DEEP_EXTENT = 50, 9
_DEEP_STRIDE, _LARGEST_STRIDE = 8, 512
_MOST_SINGLED_OUT = 6  # Anonymous sizes may run to hundreds, and each costs runs.
_LARGEST_BATCH = 16  # A larger batch of images costs time, and shows nothing new.
_MOST_HINTS = 12  # Each is tried in several arrangements.


def rank_of(name: str) -> str:
    """The symbol for the rank of an input that declares none."""
    return f"the rank of {name}"


def resized(sizes: Sizes, symbol: str, size: int) -> Sizes:
    """Symbols that had to be equal for the model to run change together."""
    return {other: size if old == sizes[symbol] else old for other, old in sizes.items()}


class SizePlanner:
    """Each proposal is a series of candidates, of which the first that runs is used."""

    def __init__(
        self,
        inputs: Sequence[ValueInfoProto],
        given: Shapes,
        limits: Mapping[str, tuple[int, int]],
        flow: Dataflow,
    ) -> None:
        self._flow = flow
        self.limits = limits
        self._dims = {value.name: _named_dimensions(value) for value in inputs}
        self._fixed: Sizes = {}
        for name, shape in given.items():
            self._fix(name, shape)
        known = [dims for dims in self._dims.values() if dims]
        names = [*dict.fromkeys(dim for dims in known for dim in dims if isinstance(dim, str))]
        self._unfixed = [name for name in names if name not in self._fixed]
        self._batches = {dims[0] for dims in known if len(dims) > 1}
        self.ranks = [rank_of(name) for name, dims in self._dims.items() if dims is None]
        self._graph = Symbols(self._dims, flow)
        self.runs_unbatched = False
        """Whether the original has accepted all its batch sizes at 1."""
        self._named = relation_in_names(names)
        self._relate(self._named)

    def _relate(self, relation: Relation) -> None:
        self._relation = relation
        self.symbols = [symbol for symbol in self._unfixed if symbol not in relation]
        """Those that are free: neither given, nor a sum of others."""

    def _fix(self, name: str, shape: Sequence[int]) -> None:
        if name not in self._dims:
            known = ", ".join(self._dims) or "none"
            raise UsageError(f"a shape is given for {name!r}, but the model's inputs are {known}")
        dims = self._dims[name]
        if dims is not None:
            misfit = len(dims) != len(shape) or any(
                size != (self._fixed.setdefault(dim, size) if isinstance(dim, str) else dim)
                for dim, size in zip(dims, shape, strict=True)
            )
            if misfit:
                raise UsageError(
                    f"the shape {list(shape)} does not fit input {name!r}, which has "
                    f"{format_shape(dims)}, or the other shapes given"
                )
        if any(size < 0 for size in shape):
            raise UsageError(f"the shape {list(shape)} of input {name!r} has a negative size")
        self._dims[name] = list(shape)

    def is_dynamic(self, name: str) -> bool:
        dims = self._dims[name]
        return dims is None or any(dim in self.symbols for dim in dims)

    def shape(self, name: str, sizes: Sizes) -> tuple[int, ...]:
        if (dims := self._dims[name]) is None:
            return _UNRANKED_SIZES[: sizes.get(rank_of(name), 2)]
        return tuple(self.size(dim, sizes) for dim in dims)

    def clamped(self, sizes: Sizes) -> Sizes:
        limits = {symbol: it for symbol, it in self.limits.items() if symbol in sizes}
        return sizes | {it: min(max(sizes[it], low), high) for it, (low, high) in limits.items()}

    def allows(self, sizes: Sizes) -> bool:
        """A symbol that is a sum of others may have limits too."""
        return all(low <= self.size(it, sizes) <= high for it, (low, high) in self.limits.items())

    def size(self, dim: int | str, sizes: Sizes) -> int:
        """0 for a symbol that no input has."""
        if isinstance(dim, int):
            return dim
        if dim in self._fixed or dim in sizes:
            return self._fixed.get(dim, sizes.get(dim, 0))
        return sum(self.size(term, sizes) for term in self._relation.get(dim, ()))

    def note_accepted(self, sizes: Sizes) -> None:
        self.runs_unbatched |= all(sizes[it] == 1 for it in self.batches)

    def free_part(self, symbol: str) -> str:
        """The symbol itself or, for a sum, its first term that may be chosen."""
        terms = self._relation.get(symbol, ())
        return next((it for it in terms if isinstance(it, str) and it in self.symbols), symbol)

    def symbols_of(self, inputs: Collection[str]) -> list[str]:
        """The free symbols on which the shapes of these inputs depend."""
        dims = [dim for name in inputs for dim in self._dims.get(name) or ()]
        for dim in dims:
            dims.extend(self._relation.get(dim, ()) if isinstance(dim, str) else ())
        dims += map(rank_of, inputs)
        return [symbol for symbol in (*self.symbols, *self.ranks) if symbol in dims]

    @property
    def batches(self) -> list[str]:
        """The free symbols that only ever lead a shape."""
        inner = {dim for dims in self._dims.values() if dims for dim in dims[1:] or dims}
        return [symbol for symbol in self.symbols if symbol in self._batches - inner]

    @cached_property
    def caches(self) -> list[str]:
        """The free symbols that may be 0, as the length of a decoder's past is at first."""
        found = filter(self._graph.is_cache, self.symbols) if len(self._unfixed) > 1 else ()
        return list(found)

    def related(self, masks: Collection[str]) -> Iterator[Sizes]:
        """Distinct sizes under each likely relation. The one that was last given stays in force."""
        if len(self._unfixed) < 2:
            yield self._distinct(self.symbols, 0)
            return
        # A mask may well broadcast, or be cut to length, so that unrelated sizes run too.
        of_masks = self._graph.only_in(masks)
        yield from self._under(self._graph.relations([s for s in self._unfixed if s in of_masks]))
        self._relate(self._named)
        yield self._distinct(self.symbols, 0)
        yield from self._under(self._graph.relations(self._unfixed))
        self._relate(self._named)

    def _under(self, relations: Sequence[Relation]) -> Iterator[Sizes]:
        for is_batched in (True, False):  # Some fused operators extend one sequence at a time.
            for relation in relations:
                self._relate({s: terms for s, terms in relation.items() if s in self._unfixed})
                unbatched = [s for s in self.symbols if not is_batched and self._graph.is_batch(s)]
                yield self._distinct(self.symbols, 0) | dict.fromkeys(unbatched, 1)

    def guesses(self) -> Iterator[Sizes]:
        """For a model that takes no distinct sizes: whatever runs, the least degenerate first."""
        if not self.symbols:
            return
        stride = self._window[0]
        guesses = [*self._hints, *_USUAL_SIZES, 3, 2, 1]
        if stride >= _DEEP_STRIDE:  # A run that fails late is slow, so small sizes come first.
            guesses = [stride * 2, stride, stride // 2, *sorted(guesses)]
        sizes = dict.fromkeys((self._size_at(1), *guesses))
        least = stride // 2
        for group in ([s for s in sizes if s >= least], [s for s in sizes if s < least]):
            for arrange in (self._evenly, self._unbatched, self._singled_out):
                yield from chain.from_iterable(map(arrange, group))
        yield from (self._with_batch(1, size) for size in sizes)

    def others(self, typical: Sizes) -> Iterator[Iterable[Sizes]]:
        """Proposals that differ from the typical sizes that ran."""
        if not self.symbols:
            return
        yield chain(
            [self._distinct(self.symbols[::-1], 1)],
            ({s: size + step for s, size in typical.items()} for step in (1, 2)),
            [{s: size + (size > 1) for s, size in typical.items()}],
            [{s: 3 if size == 2 else size for s, size in typical.items()}],
            [{s: 2 * size for s, size in typical.items()}],
        )
        small_to_one = {s: 1 if size == 2 else size for s, size in typical.items()}
        yield [dict.fromkeys(self.symbols, 1), small_to_one]
        for symbol in self.caches[:_MOST_SINGLED_OUT]:
            yield [resized(typical, symbol, 0)]

    def _evenly(self, size: int) -> Iterator[Sizes]:
        yield self._with_batch(2, size)
        if size <= _LARGEST_BATCH or self._window[0] < _DEEP_STRIDE:
            yield dict.fromkeys(self.symbols, size)

    def _unbatched(self, size: int) -> Iterator[Sizes]:
        """Only for one input: among several, a batch of 1 may broadcast by accident."""
        if len(self._dims) == 1:
            yield self._with_batch(1, size)

    def _singled_out(self, size: int) -> Iterator[Sizes]:
        symbols = sorted(self.symbols, key=self._batches.__contains__)[:_MOST_SINGLED_OUT]
        for rest in (2, 1, self._size_at(1)):
            for symbol in symbols:
                yield dict.fromkeys(self.symbols, rest) | {symbol: size}

    def _with_batch(self, batch: int, size: int) -> Sizes:
        return {symbol: batch if symbol in self._batches else size for symbol in self.symbols}

    def _distinct(self, symbols: Sequence[str], offset: int) -> Sizes:
        batches = [symbol for symbol in symbols if symbol in self._batches]
        sizes = {symbol: 2 + offset + rank for rank, symbol in enumerate(batches)}
        rest = [symbol for symbol in symbols if symbol not in sizes]
        first = offset + max(len(batches), 1)
        return sizes | {symbol: self._size_at(first + rank) for rank, symbol in enumerate(rest)}

    def _size_at(self, rank: int) -> int:
        stride, extent = self._window
        if stride >= _DEEP_STRIDE:  # Skip connections need multiples of the whole stride.
            return stride * (1 + rank)
        is_deep = len(self._flow.nodes) >= _DEEP_NODES  # Its kernels act on other sizes.
        return rank + stride + (_DEEP_EXTENT if is_deep else extent)

    @cached_property
    def _window(self) -> tuple[int, int]:
        """The largest product of strides along a path, and the widest kernel."""
        strides: dict[str, int] = {}
        extent = 1
        for node in (self._flow.nodes[at] for at in self._flow.order):
            stride = max((strides.get(name, 1) for name in node.input), default=1)
            if operator_of(node).slides:
                stride *= max(_ints(node, "strides"), default=1)
                weight = self._flow.shape(node.input[1])[2:] if len(node.input) > 1 else ()
                kernel = _ints(node, "kernel_shape") or [k for k in weight if isinstance(k, int)]
                dilation = max(_ints(node, "dilations"), default=1)
                extent = max(extent, (max(kernel, default=1) - 1) * dilation + 1)
            elif node.op_type in ("ConvTranspose", "Resize", "Upsample"):
                stride = 1
            strides.update(dict.fromkeys(node.output, stride))
        return min(max(strides.values(), default=1), _LARGEST_STRIDE), extent

    @cached_property
    def _hints(self) -> list[int]:
        """Sizes that the graph mentions: small integer constants, and fixed dimensions."""
        numbers = Dictionary.of((self._flow, node) for node in self._flow.nodes).numbers
        found = [abs(it) for it in numbers if isinstance(it, int)]
        found += [size for tensor in self._flow.constants.values() for size in tensor.dims]
        for node in (it for it in self._flow.nodes if it.op_type == "Split"):
            parts = self._flow.value(node.input[-1])
            found.append(
                sum(_ints(node, "split") if parts is None else parts.flat) or 2 * len(node.output)
            )
        found.extend(d for dims in self._dims.values() for d in dims or () if isinstance(d, int))
        sizes = dict.fromkeys(int(size) for size in found if 1 < size <= _USUAL_SIZES[-1])
        return list(sizes)[:_MOST_HINTS]


def _named_dimensions(value: ValueInfoProto) -> list[int | str] | None:
    dims, symbols = dimensions(value.type), symbols_of(value)
    return None if dims is None else [symbols.get(at) or dim or 0 for at, dim in enumerate(dims)]


def _ints(node: NodeProto, name: str) -> list[int]:
    return next((list(a.ints) for a in node.attribute if a.name == name), [])
