"""Compares the two sides of a region that hold the same operators.

Where one attribute or weight has another value and nothing makes up for it, the sides are presumed
to differ: inputs on which they agree have then merely missed the place.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto

from onnx_conformance.oracle.execution.arrays import Array, is_float, rounding_unit
from onnx_conformance.oracle.inputs.dictionary import listed
from onnx_conformance.oracle.inputs.trees import TREES, leaves_of
from onnx_conformance.oracle.operators import Behaviour, is_data, operator_of
from onnx_conformance.oracle.regions.cutting import Part, Region
from onnx_conformance.oracle.regions.matching import Matching

Attributes = Mapping[str, AttributeProto]

_SAME_NUMBER_UNITS = 32  # What folding a few constants into another may round away.
_MOST_ENTRIES = 12  # With their neighbours, they leave room in the dictionary for the rest.
_CHUNK = 2**16  # So that no weight is widened whole.


@dataclass(frozen=True)
class Discrepancy:
    node: NodeProto
    kind: str
    """`attribute`, `input` or `constant`."""
    name: str
    is_amount: bool
    """Whether it is a number that is computed with, and not a choice or a limit."""
    entries: list[Any]
    """For a dictionary: the keys, values and positions at which the two differ."""


def discrepancies(region: Region) -> list[Discrepancy]:
    ours, theirs = (part.all_nodes for part in region.parts)
    if [it.op_type for it in ours] != [it.op_type for it in theirs]:
        return list(_dropped_inputs(region))
    found: list[Discrepancy] = []
    for node, twin in zip(ours, theirs, strict=True):
        if not _have_same_table(node, twin):
            found += _in_attributes(node, *_attributes(region.matching, node, twin))
        found += _in_operands(node, twin, *region.parts)
    return found


def _dropped_inputs(region: Region) -> Iterator[Discrepancy]:
    """Of operators that are not understood. The nodes that computed such an input go with it."""
    ours, theirs = region.parts
    for node in (it for it in ours.all_nodes if operator_of(it).behaviour is Behaviour.UNKNOWN):
        twins = [it for it in theirs.all_nodes if it.op_type == node.op_type]
        for at, name in enumerate(node.input):
            is_gone = twins and not any("".join(it.input[at : at + 1]) for it in twins)
            if is_gone and name not in ours.flow.steady:
                yield Discrepancy(node, "input", name, False, [])


def presumed(found: list[Discrepancy], has_free_settings: bool) -> Discrepancy | None:
    """The one that agreement on the inputs tried cannot account for."""
    for it in found:
        behaviour = operator_of(it.node).behaviour
        if behaviour is Behaviour.UNKNOWN or (len(found) == 1 and it.is_amount):
            return it
        # Random data and all sizes show what a choice does, unless another setting hides it.
        if has_free_settings and len(found) == 1 and it.name != "axis":
            return it
    return None


def _attributes(matching: Matching, node: NodeProto, twin: NodeProto) -> list[Attributes]:
    """With their defaults. One that a later opset adds keeps the old meaning by its default."""
    sides = (matching.ours, node), (matching.theirs, twin)
    defaults = [numbers.defaults(it) for numbers, it in sides]
    given = [{a.name: a for a in it.attribute if not a.HasField("g")} for _, it in sides]
    old, new = (default | own for default, own in zip(defaults, given, strict=True))
    added = {name for name, it in defaults[1].items() if name not in old and new[name] == it}
    dropped = {name for name, it in defaults[0].items() if name not in new and old[name] == it}
    return [{name: side[name] for name in side.keys() - added - dropped} for side in (old, new)]


def _in_attributes(node: NodeProto, old: Attributes, new: Attributes) -> Iterator[Discrepancy]:
    lists = [{name: listed(it) for name, it in side.items()} for side in (old, new)]
    for name in sorted(old.keys() | new.keys()):
        was, now = (side.get(name, []) for side in lists)
        places = [at for at, pair in enumerate(zip_longest(was, now)) if _differ(*pair)]
        if places:
            rows = (it for side in lists for it in side.values() if len(it) in (len(was), len(now)))
            entries = [it[at] for it in rows for at in places[:_MOST_ENTRIES] if at < len(it)]
            is_amount = any(isinstance(it, float) for it in was) and not _is_limit(node)
            yield Discrepancy(node, "attribute", name, is_amount, entries)


def _differ(was: Any, now: Any) -> bool:
    if isinstance(was, float) and isinstance(now, float):
        return not np.isclose(was, now, _SAME_NUMBER_UNITS * 2**-23, 0, equal_nan=True)
    return bool(was != now)


def _is_limit(node: NodeProto) -> bool:
    """Its numbers are levels, and the goals ask for inputs on both sides of them."""
    operator = operator_of(node)
    return operator.behaviour >= Behaviour.BENDS and not operator.rounds


def _in_operands(node: NodeProto, twin: NodeProto, *parts: Part) -> Iterator[Discrepancy]:
    for at, names in enumerate(zip_longest(node.input, twin.input, fillvalue="")):
        was, now = (part.flow.constant(name) for part, name in zip(parts, names, strict=True))
        if was is None or now is None:
            if bool(names[0]) != bool(names[1]) and was is None and now is None:
                yield Discrepancy(node, "input", names[0] or names[1], False, [])
        elif was.shape == now.shape and was.dtype == now.dtype and (places := _apart(was, now)):
            indices = np.unravel_index(places, was.shape or 1)
            entries = [it for axis in indices for it in axis.tolist()]
            is_amount = is_data(node, at) and not _is_limit(node)
            yield Discrepancy(node, "constant", names[0], is_amount, entries)


def _apart(was: Array, now: Array) -> list[int]:
    """A few of the flat positions at which they differ by more than rounding."""
    places: list[int] = []
    for start in range(0, was.size, _CHUNK):
        old, new = (it.ravel()[start : start + _CHUNK] for it in (was, now))
        same = old == new
        if is_float(was.dtype) and was.itemsize > 1 and not same.all():
            share = _SAME_NUMBER_UNITS * rounding_unit(was.dtype)
            same = np.isclose(old.astype(float), new.astype(float), share, 0, equal_nan=True)
        places += (start + np.flatnonzero(~same)[:1]).tolist()
    return places[:: len(places) // _MOST_ENTRIES + 1]


def _have_same_table(node: NodeProto, twin: NodeProto) -> bool:
    """The entries of a table and the nodes of a tree may be listed in any order."""
    has_table = node.op_type in TREES or node.op_type == "LabelEncoder"
    return has_table and _table(node) == _table(twin)


def _table(node: NodeProto) -> Any:
    prefixes = ("nodes_", "target_", "class_", "leaf_", "tree_", "membership_", "keys_", "values_")
    lists = {it.name: listed(it) for it in node.attribute}
    others = {name: it for name, it in lists.items() if not name.startswith(prefixes)}
    if node.op_type in TREES:
        return others, sorted(map(repr, leaves_of(node)))
    keys, values = (
        [it for name in lists if name.startswith(side) for it in lists[name]]
        for side in prefixes[-2:]
    )
    if len(set(keys)) < len(keys):  # Which of a repeated key's values counts depends on the order.
        return others, keys, values
    return others, sorted(zip(keys, values, strict=False))
