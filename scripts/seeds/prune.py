"""Lists the stored cases that show nothing new: `python -m scripts.seeds.prune`.

The cases that stay hold every kind of argument and constant of each operator, every longer formula,
the pairs of operators that optimizers are likely to rewrite, and each fault of a known optimizer.
"""

import argparse
import warnings
from collections.abc import Hashable, Iterator

from diskcache import Cache
from onnx import ModelProto

from benchmarks.standing.causes import every_label
from generators.seeds.operators.recipes import is_likely_pair
from onnx_conformance import registry
from onnx_conformance.cases.bundles import unbundle
from onnx_conformance.cases.catalogue import SPARE_CASES, cases_of, seed_families
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS
from onnx_conformance.protos.walk import operators
from scripts.seeds.covering import cover, traits
from scripts.seeds.firing import Observer

_PRUNED = ("operators", "mutants")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", default="build/outcomes", help="of what the optimizers did")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    others = (it for it in (*registry.transform_names(), *seed_families()) if it not in _PRUNED)
    known = {it for group in others for case in cases_of(group) for it in _features(case.model())}
    models = {f"{group}/{it.name}": it.model() for group in _PRUNED for it in cases_of(group)}
    shown = {name: {*_features(it), *_mutated(name, it)} for name, it in models.items()}
    spare = models.keys() - cover(shown, known)
    spare -= {f"{it.transform}/{it.case}" for it in every_label()}
    with Cache(arguments.cache) as outcomes, Observer(outcomes) as observer:
        seen = {name: observer.outcomes(models[name]).items() for name in sorted(spare)}
    spare -= set(
        cover({name: {(by, it.fault) for by, it in seen[name] if it.fault} for name in seen})
    )
    SPARE_CASES.write_text("".join(f"{it}\n" for it in sorted(spare)), "ascii", newline="\n")
    print(f"{len(spare)} of {len(models)} cases are spare")


def _features(model: ModelProto) -> Iterator[Hashable]:
    for graph in unbundle(model):
        ops = tuple(operators(graph))
        if len(ops) != 2 or is_likely_pair(*ops) or {"Transpose", "Mul"} & set(ops):
            yield ops
        for _, op, what, *kind in traits(graph):
            is_attribute = isinstance(what, str) and what not in ("outputs", "axis", "axes", "perm")
            if is_attribute or kind[:1] == ["values"]:
                yield op, what, *kind


def _mutated(name: str, model: ModelProto) -> Iterator[Hashable]:
    """A bundle of mutants stays. Of the others, a pattern needs one in IR 3 and one renamed."""
    ops = tuple(operators(model))
    if name.startswith("mutants/") and len(unbundle(model)) > 1:
        yield name
    elif model.ir_version < FIRST_IR_WITH_UNLISTED_INITIALIZERS:
        yield "IR 3", ops
    elif name.startswith("mutants/") and not all(it.output[0].isalpha() for it in model.graph.node):
        yield "renamed", ops


if __name__ == "__main__":
    main()
