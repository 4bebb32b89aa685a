"""The graphs of `spellings` and `company`, chosen by what the known optimizers do with them.

Every case has dozens of variants, and the default suite has time for few. A variant is worth more
the more rewrites it meets that no earlier one met with the same edit, and most for a new fault.
"""

import hashlib
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, MutableMapping, Sequence, Set
from contextlib import ExitStack
from random import Random
from typing import Any, NamedTuple, Self

from onnx import ModelProto

from generators.seeds._varied import DERIVED, LARGE, small_cases
from generators.seeds.identities.patterns import forms, patterns
from generators.variations import Variant, Variation
from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.bundles import unbundle
from onnx_conformance.cases.catalogue import cases_of, seed_families
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.protos.schemas import find_schema
from onnx_conformance.protos.walk import all_nodes, operator_counts, operators, opset_of
from onnx_conformance.results.judgement import attempt
from scripts.seeds.covering import cover, traits

OPTIMIZERS = (
    "reference",
    "onnxsim",
    "onnxslim",
    "onnxscript-ort",
    "onnxruntime-extended",
)
_GENERATED = ("operators", "identities", *DERIVED, *LARGE)
_SECONDS_FOR_A_CALL = 20
# For each variation of a case. Both bound the time of a selection.
_MOST_VARIANTS, _MOST_NODES_IN_ALL = 24, 160
_NODES_A_PATTERN = 2
# A twin repeats all that follows a tensor. On attention's blocks that took minutes for each.
_MOST_NODES_FOR_TWINS = 12
# So much for a fault that the largest graph with a new one is still taken.
_WORTH = {"fault": 300, "edit": 4, "kind": 2, "fires": 1}


class Outcome(NamedTuple):
    rewrite: tuple[frozenset[str], frozenset[str]] | None = None
    """The operators that became fewer, and those that became more."""
    fault: Hashable = None


class Observer(ExitStack):
    """Runs the optimizers. What they did is kept in `cache`, since a selection takes an hour."""

    def __init__(self, cache: MutableMapping[str, Outcome]) -> None:
        super().__init__()
        self._cache = cache

    def __enter__(self) -> Self:
        opened = (open_optimizer(it, timeout=_SECONDS_FOR_A_CALL) for it in OPTIMIZERS)
        self._optimizers = {it.spec: self.enter_context(it) for it in opened}
        return self

    def outcomes(self, model: ModelProto, specs: Iterable[str] = OPTIMIZERS) -> dict[str, Outcome]:
        digest = hashlib.sha256(model.SerializeToString(deterministic=True)).hexdigest()[:20]
        keys = {spec: f"{self._optimizers[spec].label} {digest}" for spec in specs}
        for spec, key in keys.items():
            if key not in self._cache:
                self._cache[key] = self._outcome(spec, model)
        return {spec: self._cache[key] for spec, key in keys.items()}

    def _outcome(self, spec: str, model: ModelProto) -> Outcome:
        tried = attempt(self._optimizers[spec], "company", Case("variant", model))
        rewrite = None
        if tried.after is not None:
            before, after = operator_counts(model), operator_counts(tried.after)
            if before == after:
                return Outcome()
            rewrite = frozenset(before - after), frozenset(after - before)
        verdict = tried.judged().verdict
        if not verdict.is_fault:
            return Outcome(rewrite)
        is_told = verdict.verdict in ("crash", "invalid", "interface")
        wording = re.sub(r"'[^']*'|\([^)]*\)|\[[^\]]*\]|\S*[\d_]\S*", "", verdict.detail)
        return Outcome(rewrite, (verdict.verdict, wording[:120] if is_told else rewrite))


def chosen_variants(
    variations: Sequence[Variation], nodes: int, observer: Observer
) -> Iterator[tuple[str, ModelProto]]:
    """The best, each with its variation's name, up to so many nodes in all."""
    bases = [it for it in _bases() if why_unrunnable(it) is None]
    plain = [observer.outcomes(it) for it in bases]
    shown = {at: set(_patterns(it, plain[at])) for at, it in enumerate(bases)}
    typical = {it.name: _typical(it, bases, shown) for it in variations}

    variants: list[tuple[str, ModelProto]] = []
    features: dict[int, set[Hashable]] = {}
    for at, base in enumerate(bases):
        for variation in variations:
            # A respelling may make a pass fire. Company matters only to one that fires already.
            specs = [
                spec
                for spec, it in plain[at].items()
                if not it.fault and (it.rewrite or variation.is_spelling)
            ]
            for variant in _tried(variation, base, at in typical[variation.name], Random(at)):
                if why_unrunnable(variant.model) is None:
                    outcomes = observer.outcomes(variant.model, specs)
                    features[len(variants)] = set(
                        _features(variation, variant, base, plain[at], outcomes)
                    )
                    variants.append((variation.name, variant.model))

    for at in cover(features, cost=lambda at: _size(variants[at][1]), worth=_worth):
        nodes -= _size(variants[at][1])
        if nodes < 0:
            return
        yield variants[at]


def _bases() -> Iterable[ModelProto]:
    """The written cases and each operator alone; of those that look alike to a pass, the first."""
    groups = (it for it in (*registry.transform_names(), *seed_families()) if it not in _GENERATED)
    written = (it.model() for group in groups for it in small_cases(group) if not it.adapt)
    graphs = (it for case in cases_of("operators") for it in unbundle(case.model()))
    alone = {it.graph.node[0].op_type: it for it in graphs if len(it.graph.node) == 1}
    distinct: dict[object, ModelProto] = {}
    for model in (*written, *(next(forms(it))[1] for it in patterns()), *alone.values()):
        nodes = all_nodes(model.graph)
        outline = [(it.op_type, len(it.input), *(a.name for a in it.attribute)) for it in nodes]
        elements = frozenset(it.data_type for it in model.graph.initializer)
        distinct.setdefault((*outline, elements), model)
    return distinct.values()


def _typical(
    variation: Variation, bases: Sequence[ModelProto], shown: Mapping[int, Set[Hashable]]
) -> set[int]:
    """The smallest cases that show every pattern, and more where these have nothing to vary."""

    def cost(at: int) -> int:
        return _size(bases[at])

    smallest = set(cover(shown, cost=cost))
    if variation.is_spelling:  # Every case is respelled.
        return smallest
    fitting = {at: it for at, it in shown.items() if variation.applies_to(bases[at])}
    known = {it for at in smallest & fitting.keys() for it in fitting[at]}
    return smallest.union(cover(fitting, known, cost))


def _patterns(model: ModelProto, outcomes: Mapping[str, Outcome]) -> Iterator[Hashable]:
    """Each operator, each rewrite, and each attribute with which a rewrite occurs."""
    yield from operators(model)
    attributes = {it[1:] for it in traits(model) if len(it) == 3}
    for spec, outcome in outcomes.items():
        if outcome.rewrite and not outcome.fault and model.graph.input:
            yield spec, outcome.rewrite, _pattern(model, outcome.rewrite[0])
            yield from ((outcome.rewrite, it) for it in attributes if it[0] in outcome.rewrite[0])


def _pattern(model: ModelProto, removed: frozenset[str]) -> Hashable:
    """A Slice that goes alone and one that joins another are two patterns, in a small model."""
    ops = tuple(operators(model))
    return (removed, ops) if len(ops) <= _NODES_A_PATTERN else removed


def _tried(
    variation: Variation, base: ModelProto, is_typical: bool, random: Random
) -> list[Variant]:
    """Of a typical case many variants, and of any case the one with everything respelled."""
    if "twin" in variation.name and len(operators(base)) > _MOST_NODES_FOR_TWINS:
        return []
    if is_typical:
        variants = list(variation.variants(base))
        count = min(len(variants), _MOST_VARIANTS, max(2, _MOST_NODES_IN_ALL // _size(base)))
        return random.sample(variants[:-1], count - 1) + variants[-1:] if variants else []
    together = variation.together(base) if variation.is_spelling else None
    return [together] if together else []


def _features(
    variation: Variation,
    variant: Variant,
    base: ModelProto,
    plain: Mapping[str, Outcome],
    outcomes: Mapping[str, Outcome],
) -> Iterator[Hashable]:
    name, model = variation.name, variant.model
    # Two causes may be worded alike, so the variation and the new operators tell faults apart too.
    for spec, it in outcomes.items():
        if it.fault:
            yield "fault", spec, it.fault, name, it.rewrite and it.rewrite[1]
    # These serve the optimizers that are not known.
    if variation.is_spelling:
        yield from (("edit", name, label) for label in variant.labels)
    yield from (("edit", name, op) for op in _defined_by_functions(model) if "branch" in name)
    for spec, outcome in outcomes.items():
        # An edit that stops a pass hides the others that are made with it.
        if rewrite := outcome.rewrite or (len(variant.labels) == 1 and plain[spec].rewrite):
            pattern = _pattern(base, (plain[spec].rewrite or rewrite)[0])
            yield "kind", spec, pattern, name
            yield from (("fires", spec, pattern, name, label) for label in variant.labels)


def _defined_by_functions(model: ModelProto) -> Iterator[str]:
    for node in all_nodes(model.graph):
        schema: Any = find_schema(node.op_type, opset_of(model))
        if schema and (schema.has_function or schema.has_context_dependent_function):
            yield node.op_type


def _worth(feature: Hashable) -> float:
    assert isinstance(feature, tuple)
    return _WORTH[feature[0]]


def _size(model: ModelProto) -> int:
    """A graph costs about as much to judge as four more nodes do."""
    return 4 + len(operators(model)) + sum(len(it.node) for it in model.functions)
