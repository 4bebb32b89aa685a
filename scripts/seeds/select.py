"""Adds to a family's default cases: `python -m scripts.seeds.select FAMILY`.

The stored cases stay, since users' baselines hold them.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from random import Random

from diskcache import Cache
from onnx import ModelProto, numpy_helper

from generators.seeds._stored import is_held_by_text
from generators.seeds._varied import small_cases
from generators.seeds.operators.formulas import operators_in
from generators.seeds.operators.recipes import recipes
from generators.seeds.operators.variants import TURNS, draw_opset, draw_variant
from generators.variations import COMPANY, SPELLINGS
from onnx_conformance import registry, rewrite
from onnx_conformance.cases import Rejected
from onnx_conformance.cases.bundles import bundle
from onnx_conformance.cases.mutations import LOCAL_STEPS, mutate, whole_model
from onnx_conformance.cases.traits import traits_of
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.protos import walk
from onnx_conformance.protos.declarations import listed_initializers
from onnx_conformance.registry.seeds import seed_module
from scripts.seeds.firing import Observer, chosen_variants
from scripts.seeds.fitness import UNRUNNABLE, fit_parts
from scripts.seeds.near_misses import near_misses

Labelled = tuple[str, ModelProto]
_NODES_A_BUNDLE = 24
_ALONE = ""
# The nodes for which the default suite has time.
_VARIED = {"spellings": (SPELLINGS, 9000), "company": (COMPANY, 12000)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=["operators", "mutants", "identities", *_VARIED])
    parser.add_argument("--cache", default="build/outcomes", help="of what the optimizers did")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    counts: Counter[str] = Counter()
    cases = list(_bundled(_graphs(arguments.family, arguments.cache), counts))
    if arguments.family == "mutants":
        cases += _rewritten_models(counts)
    seed_module(arguments.family).SELECTION.add(cases)
    print(f"{len(cases)} cases", *(f"{count} {what}" for what, count in counts.items()), sep="\n")


def _graphs(family: str, cache: str) -> Iterable[Labelled]:
    if family == "operators":
        formulas = sorted(recipes(), key=lambda it: (_label(operators_in(it)), it))
        return (it for formula in formulas for it in _graphs_of(formula))
    if family == "mutants":
        return _local_mutants()
    if family == "identities":
        distinct = {it.SerializeToString(): it for it in near_misses()}.values()
        graphs = [(_label(walk.operators(it)), it) for it in distinct]
    else:
        with Cache(cache) as outcomes, Observer(outcomes) as observer:
            graphs = list(chosen_variants(*_VARIED[family], observer))
    graphs = [it for it in graphs if is_held_by_text(it[1])]
    return sorted(graphs, key=lambda it: (_is_rewritten(it[1]), it[0]))


def _is_rewritten(model: ModelProto) -> bool:
    """A bundle that an optimizer leaves alone is far cheaper to judge, so such graphs share one."""
    return walk.operators(rewrite.apply(model)) != walk.operators(model)


def _label(ops: Iterable[str]) -> str:
    """The operator that is least often a mere neighbour."""
    return min(ops, key=_FREQUENCY.__getitem__, default="constant").lower()


_FREQUENCY = Counter(op for formula in recipes() for op in operators_in(formula))


def _graphs_of(formula: str) -> Iterator[Labelled]:
    """As many as the formula is worth, each with a feature that the earlier ones lack."""
    random, count = Random(formula), recipes()[formula]
    seen: set[object] = set()
    found = failed = 0
    for turn in islice(cycle(TURNS), count + (count + 3) // 2):
        try:
            model = draw_variant(formula, turn, draw_opset(formula, random), random)
        except Rejected:
            failed += 1
        else:
            if features := set(_features(model)) - seen:
                seen |= features
                found += 1
                yield _label(operators_in(formula)), model
        if found == count or (failed > count // 4 and not found):
            return


def _features(model: ModelProto) -> Iterator[object]:
    """What a pass may branch on."""
    graph = model.graph
    yield len(graph.output), len(graph.input), tuple(walk.operators(model))
    for at, declared in enumerate(graph.input):
        tensor = declared.type.tensor_type
        yield from ((at, "type", tensor.elem_type), (at, "rank", len(tensor.shape.dim)))
    for constant in graph.initializer:
        values = numpy_helper.to_array(constant)
        yield constant.name, values.ndim, values.size > 1, str(values.ravel()[:6])
    for at, node in enumerate(graph.node):
        yield at, tuple(it[:1] for it in node.input)
        yield from ((at, it.SerializeToString()) for it in node.attribute)


def _local_mutants() -> Iterator[Labelled]:
    for transform in registry.transform_names():
        for case in (it for it in small_cases(transform) if it.expect):
            model, random = case.model(), Random(f"{transform}/{case.name}")
            if not model.functions and (mutant := mutate(model, random, LOCAL_STEPS)):
                yield _label(walk.operators(model)), mutant


def _rewritten_models(counts: Counter[str]) -> Iterator[Labelled]:
    """Each transform's first case, under the steps that a bundle would undo."""
    steps = (whole_model.change_ir_version, whole_model.rename, whole_model.change_opset)
    for transform in registry.transform_names():
        model, random = small_cases(transform)[0].model(), Random(transform)
        for step in (*steps, *steps[:2], steps[1]):
            if mutant := mutate(model, random, {step: 1}):
                is_fit = why_unrunnable(mutant) is None
                counts["graphs" if is_fit else UNRUNNABLE] += 1
                if is_fit:
                    yield _label(walk.operators(model)), mutant


def _bundled(graphs: Iterable[Labelled], counts: Counter[str]) -> Iterator[Labelled]:
    """Graphs that follow each other share a bundle, which takes the label of most of them."""

    def close(parts: list[Labelled]) -> Iterator[Labelled]:
        if fit := fit_parts([model for _, model in parts], counts):
            counts["graphs"] += len(fit)
            yield Counter(label for label, _ in parts).most_common(1)[0][0], bundle(fit)

    waiting: dict[str, list[Labelled]] = defaultdict(list)
    for label, model in graphs:
        # The sizes that suit one dynamic graph may not suit the next.
        is_dynamic = "dynamic_shapes" in traits_of(model)
        # A bundle has no functions, and lists all of its initializers as inputs or none.
        is_alone = is_dynamic or model.functions or listed_initializers(model.graph)
        key = _ALONE if is_alone else f"{model.ir_version} {model.opset_import}"
        waiting[key].append((label, model))
        if key == _ALONE or sum(len(it.graph.node) for _, it in waiting[key]) >= _NODES_A_BUNDLE:
            yield from close(waiting.pop(key))
    for parts in waiting.values():
        yield from close(parts)


if __name__ == "__main__":
    main()
