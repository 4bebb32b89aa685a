"""Undoes changes of interface that nobody allowed, so that the values behind them can be compared.

Baselines hold the words of `changes`, so those stay as they are.
"""

from copy import deepcopy

from onnx import ModelProto, TensorShapeProto, ValueInfoProto, helper

from onnx_conformance.oracle.alignment.interfaces import FLOAT_WIDTHS, declare_as, element_of
from onnx_conformance.protos.declarations import (
    dimensions,
    fed_inputs,
    format_shape,
    innermost,
    keeps_listed_initializers,
    listed_initializers,
    type_name,
)
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.names import Names, rename_tensors, tensor_names
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS

_SIDES = ("input", "output")


class LinedUp:
    """Copies of two models that differ in their interfaces by float widths at most.

    Where that cannot be, as where the result reads a new input, a comparison still objects.
    """

    def __init__(self, before: ModelProto, after: ModelProto, strict: bool | None) -> None:
        self.before, self.after = deepcopy(before), deepcopy(after)
        self.changes: list[str] = []
        self.redeclared: list[str] = []
        """The outputs with other sizes, which inference may have sharpened rightly."""
        self.policies: set[str] = set()
        """Those of `--allow` that cover any of the changes."""
        self._unlist_initializers(strict)
        self._match_inputs()
        self._match_outputs()
        self._match_types()
        self._pin_sizes()

    def _note(self, change: str, policy: str | None = None) -> None:
        self.changes.append(change)
        self.policies.update([policy] if policy else [])

    def _unlist_initializers(self, strict: bool | None) -> None:
        old, new = self.before.graph, self.after.graph
        if keeps_listed_initializers(old, strict):
            for name in sorted(listed_initializers(old) - {it.name for it in new.input}):
                self._note(f"input {name} is no longer listed")
        fed = {it.name for it in fed_inputs(new)}
        for tensor in (it for it in old.initializer if it.name in fed):
            self._note(f"input {tensor.name} has lost its initializer")
            new.initializer.append(tensor)
        for model in (self.before, self.after):
            _declare(model, "input", fed_inputs(model.graph))
            model.ir_version = max(model.ir_version, FIRST_IR_WITH_UNLISTED_INITIALIZERS)

    def _match_inputs(self) -> None:
        old, new = self.before.graph, self.after.graph
        lost, added = self._unmatched("input")
        if len(lost) != len(added):  # Only those that are read can have a counterpart.
            lost = [it for it in lost if _is_read(self.before, it)]
        renamed = self._paired("input", lost, added)
        self._rename(renamed, clear={it.name for it in old.input} - {it.name for it in new.input})
        lost, added = self._unmatched("input")
        for name in lost:
            self._note(f"input {name} was dropped", "dropped-inputs")
        if added:
            self._note(f"inputs added: {len(added)}")
        kept = {it.name: it for it in new.input}
        needed = [kept[it] for it in added if _is_read(self.after, it)]
        _declare(self.after, "input", [*(kept.get(it.name, it) for it in old.input), *needed])

    def _match_outputs(self) -> None:
        old, new = self.before.graph, self.after.graph
        renamed = self._paired("output", *self._unmatched("output"))
        self._rename({}, clear=set(renamed.values()))
        for value in (it for it in new.output if it.name in renamed):
            # Not by renaming, since the tensor may be an input too.
            new.node.append(helper.make_node("Identity", [value.name], [renamed[value.name]]))
            value.name = renamed[value.name]
        lost, added = self._unmatched("output")
        for name in lost:
            self._note(f"output {name} was dropped")
        if added:
            self._note(f"outputs added: {len(added)}")
        kept = {it.name: it for it in new.output}
        _declare(self.before, "output", [it for it in old.output if it.name in kept])
        _declare(self.after, "output", [kept[it.name] for it in old.output])

    def _names(self, side: str) -> list[list[str]]:
        return [[it.name for it in getattr(m.graph, side)] for m in (self.before, self.after)]

    def _unmatched(self, side: str) -> tuple[list[str], list[str]]:
        old, new = self._names(side)
        return [it for it in old if it not in new], [it for it in new if it not in old]

    def _paired(self, side: str, lost: list[str], added: list[str]) -> dict[str, str]:
        """The old name for each new one. Also notes where those that stayed have changed places."""
        old, new = self._names(side)
        if [it for it in old if it in new] != [it for it in new if it in old]:
            self._note(f"the {side}s were reordered")
        if len(lost) != len(added):
            return {}
        for name in lost:
            self._note(f"{side} {name} was renamed", "renamed")
        return dict(zip(added, lost, strict=True))

    def _rename(self, names: dict[str, str], clear: set[str]) -> None:
        """Whatever has a name in `clear` gets another."""
        unused = Names(tensor_names(self.after.graph) | clear)
        rename_tensors(self.after.graph, {it: unused.fresh(it) for it in sorted(clear)} | names)

    def _pairs(self, side: str) -> list[tuple[ValueInfoProto, ValueInfoProto]]:
        values = (getattr(model.graph, side) for model in (self.before, self.after))
        return list(zip(*values, strict=False))

    def _pin_sizes(self) -> None:
        """The original is pinned as the result is, and the result declares the original's sizes."""
        pins: dict[str, int] = {}
        for was, now in self._pairs("input"):
            old, new = dimensions(was.type) or [], dimensions(now.type) or []
            axes = zip(old, new, _shape(was).dim, strict=False)
            pinned = [(a, b, dim) for a, b, dim in axes if isinstance(b, int) and a != b]
            if pinned or (new and len(old) != len(new)):
                self._note(f"input {was.name} is {_without_symbols(now)}")
            for symbol, size, dim in pinned if len(old) == len(new) else ():
                if isinstance(symbol, str):
                    pins[symbol] = size
                elif symbol is None:
                    dim.dim_value = size
        for dim in (it for value in self.before.graph.input for it in _shape(value).dim):
            if dim.dim_param in pins:
                dim.dim_value = pins[dim.dim_param]
        for was, now in self._pairs("output"):
            if _without_symbols(was) != _without_symbols(now):
                self.redeclared.append(f"output {now.name} is {_without_symbols(now)}")
        for was, now in (pair for side in _SIDES for pair in self._pairs(side)):
            if dimensions(was.type) is not None and dimensions(now.type) is not None:
                _shape(now).CopyFrom(_shape(was))

    def _match_types(self) -> None:
        for side in _SIDES:
            for was, now in deepcopy(self._pairs(side)):
                old, new = element_of(was), element_of(now)
                if type_name(was.type) == type_name(now.type) or not (old and new):
                    continue
                is_width = {old, new} <= set(FLOAT_WIDTHS)
                change = f"{side} {was.name} is {type_name(now.type)}"
                self._note(change, "retyped" if is_width else None)
                # Only values that the result can take are fed.
                if side == "input" and not is_width:
                    declare_as(self.before, side, was.name, new)
                elif not is_width:
                    declare_as(self.after, side, was.name, old)


def _declare(model: ModelProto, side: str, values: list[ValueInfoProto]) -> None:
    copies, declared = deepcopy(values), getattr(model.graph, side)
    del declared[:]
    declared.extend(copies)


def _is_read(model: ModelProto, name: str) -> bool:
    graph = model.graph
    return bool(GraphIndex(graph).readers[name]) or any(it.name == name for it in graph.output)


def _shape(value: ValueInfoProto) -> TensorShapeProto:
    return innermost(value.type).tensor_type.shape


def _without_symbols(value: ValueInfoProto) -> str:
    dims = dimensions(value.type)
    return format_shape(dims and [it if isinstance(it, int) else None for it in dims])
