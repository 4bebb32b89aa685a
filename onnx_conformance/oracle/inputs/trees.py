"""Rows of features that reach the leaves in which two tree ensembles differ."""

import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, product
from math import nan
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto

from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dictionary import NEARNESS, listed
from onnx_conformance.oracle.inputs.values import rng
from onnx_conformance.oracle.settings import Feed

TREES = frozenset({"TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"})
Row = dict[int, float]
"""Values for the features that matter."""

_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
_TESTS = (operator.le, operator.lt, operator.ge, operator.gt, operator.eq, operator.ne)
_MOST_CHANGED_LEAVES, _MOST_OTHER_LEAVES = 128, 16  # Their corners fit a region's budget.
_OUTWARDS = np.array([-np.inf, np.inf], np.float32)


class Split(NamedTuple):
    feature: int
    mode: int
    levels: tuple[float, ...]
    takes_missing: bool

    def passes(self, value: float) -> bool:
        if value != value:
            return self.takes_missing
        if _MODES[self.mode] == "MEMBER":
            return value in self.levels
        return bool(_TESTS[self.mode](value, self.levels[0]))


class Leaf(NamedTuple):
    path: tuple[tuple[Split, bool], ...]
    weights: tuple[Any, ...]


def corners_of_leaves(
    runners: Sequence[Runner], feed: Feed, free: Collection[str]
) -> Iterator[Feed]:
    """Values for the trees that read a free input. No search meets so many conditions at once."""
    forests = [[it for it in runner.flow.nodes if it.op_type in TREES] for runner in runners]
    for ours, theirs in zip(forests, forests[::-1], strict=True):
        for node in (it for it in ours if it.input[0] in free):
            value, rows = feed[node.input[0]], _telling_rows(node, theirs)
            for first in range(0, len(rows), len(np.atleast_2d(value)) or 1):
                table = np.atleast_2d(value).astype(float)
                for line, row in zip(table, rows[first:], strict=False):
                    line[list(row)] = list(row.values())
                if value.dtype.kind != "f":  # Up and down by turns, as a leaf's edges come.
                    table = np.nan_to_num((np.ceil if first % 2 else np.floor)(table))
                yield {node.input[0]: table.astype(value.dtype).reshape(value.shape)}


def _telling_rows(node: NodeProto, others: Sequence[NodeProto]) -> list[Row]:
    """Corners of the node's leaves: of those that the other ensembles lack, then of a few more."""
    known = {leaf for other in others for leaf in leaves_of(other)}
    groups: tuple[list[Leaf], ...] = ([], [])
    for leaf in leaves_of(node):
        groups[leaf in known].append(leaf)
    chosen = (
        leaves[n]
        for leaves, most in zip(groups, (_MOST_CHANGED_LEAVES, _MOST_OTHER_LEAVES), strict=True)
        for n in rng.permutation(len(leaves))[:most]
    )
    return list(chain.from_iterable(map(_corners, chosen)))


def _corners(leaf: Leaf) -> Iterator[Row]:
    """Just inside the leaf's edges, where rounding blurs nothing; at them; and with NaN."""
    tests = defaultdict(list)
    for split, outcome in leaf.path:
        tests[split.feature].append((split, outcome))
    exact = {feature: _passing(own, _at) or [0.0] for feature, own in tests.items()}
    safe = {feature: _passing(own, _beside) or exact[feature] for feature, own in tests.items()}
    corner = {feature: values[0] for feature, values in safe.items()}
    for inside, end in product((safe, exact), (0, -1)):
        yield {feature: values[end] for feature, values in inside.items()}
    for feature, own in tests.items():
        if any(len(split.levels) > 1 for split, _ in own):  # A set has no inside.
            yield from (corner | {feature: member} for member in exact[feature][1:-1])
        is_tested = any(split.takes_missing for split, _ in own)
        if is_tested and all(split.takes_missing == went for split, went in own):
            yield corner | {feature: nan}


def _passing(
    tests: list[tuple[Split, bool]], around: Callable[[float], list[float]]
) -> list[float]:
    nearby = {it for split, _ in tests for level in split.levels for it in around(level)}
    return sorted(it for it in nearby if all(split.passes(it) == went for split, went in tests))


def _beside(level: float) -> list[float]:
    step = (abs(level) or 1) * NEARNESS
    return [level - step, level + step]


def _at(level: float) -> list[float]:
    """Kernels may flush the neighbours of 0."""
    return [level, *(np.nextafter(np.float32(level), _OUTWARDS).tolist() if level else _beside(0))]


def leaves_of(node: NodeProto) -> Iterator[Leaf]:
    lists = defaultdict(
        list, {a.name.removesuffix("_as_tensor"): listed(a) for a in node.attribute}
    )
    roots, branches, weights = (_tabled if node.op_type == "TreeEnsemble" else _numbered)(lists)
    pending: list[tuple[Any, tuple[tuple[Split, bool], ...]]] = [(root, ()) for root in roots]
    while pending:
        place, path = pending.pop()
        if place not in branches:
            yield Leaf(path, tuple(sorted(weights[place])))
        else:
            split, *children = branches.pop(place)  # So that a broken tree has no cycle.
            pending += [(it, (*path, (split, not n))) for n, it in enumerate(children)]


Forest = tuple[list[Any], dict[Any, tuple[Split, Any, Any]], dict[Any, list[Any]]]
"""The roots, each branch's split and its children when true and false, and each leaf's weights."""


def _numbered(lists: dict[str, list[Any]]) -> Forest:
    """The older operators, where each node has a tree's number and one of its own."""
    places = list(zip(lists["nodes_treeids"], lists["nodes_nodeids"], strict=True))
    branches = {}
    for n, (tree, _) in enumerate(places):
        if (mode := lists["nodes_modes"][n].removeprefix("BRANCH_")) in _MODES:
            split = _split(lists, n, _MODES.index(mode), (lists["nodes_values"][n],))
            true, false = ((tree, lists[f"nodes_{side}nodeids"][n]) for side in ("true", "false"))
            branches[places[n]] = (split, true, false)
    weights = defaultdict(list)
    columns = ("treeids", "nodeids", "ids", "weights")
    votes = (lists[f"target_{column}"] or lists[f"class_{column}"] for column in columns)
    for tree, leaf, target, weight in zip(*votes, strict=True):
        weights[tree, leaf].append((target, weight))
    children = {child for _, *pair in branches.values() for child in pair}
    return [place for place in places if place not in children], branches, weights


def _tabled(lists: dict[str, list[Any]]) -> Forest:
    """TreeEnsemble, which has one table of branches and one of leaves."""
    members = iter(lists["membership_values"])
    branches = {}
    for n, mode in enumerate(lists["nodes_modes"]):
        levels = _until_nan(members) if _MODES[mode] == "MEMBER" else (lists["nodes_splits"][n],)
        true, false = (
            (lists[f"nodes_{side}leafs"][n], lists[f"nodes_{side}nodeids"][n])
            for side in ("true", "false")
        )
        branches[0, n] = (_split(lists, n, mode, tuple(sorted(levels))), true, false)
    votes = zip(lists["leaf_targetids"], lists["leaf_weights"], strict=True)
    weights = defaultdict(list, {(1, n): [vote] for n, vote in enumerate(votes)})
    return [(0, root) for root in lists["tree_roots"]], branches, weights


def _until_nan(values: Iterator[float]) -> Iterator[float]:
    while (value := next(values, nan)) == value:
        yield value


def _split(lists: dict[str, list[Any]], n: int, mode: int, levels: tuple[float, ...]) -> Split:
    missing = lists["nodes_missing_value_tracks_true"]
    return Split(lists["nodes_featureids"][n], mode, levels, bool(missing and missing[n]))
