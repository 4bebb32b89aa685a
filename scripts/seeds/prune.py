"""Lists the stored cases that show nothing new: `python -m scripts.seeds.prune`.

The cases that stay hold every kind of argument and constant of each operator, every longer formula,
the pairs of operators that optimizers are likely to rewrite, and each labelled cause of a fault.
"""

import warnings
from collections.abc import Hashable, Iterator

from onnx import ModelProto

from benchmarks.standing.causes import every_label
from generators.seeds.operators.recipes import is_likely_pair
from onnx_conformance import registry
from onnx_conformance.cases.bundles import unbundle
from onnx_conformance.cases.catalogue import SPARE_CASES, cases_of, seed_families
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS
from onnx_conformance.protos.walk import operators
from scripts.seeds.covering import cover, traits

_PRUNED = ("operators", "mutants")


def main() -> None:
    warnings.simplefilter("ignore")
    others = (it for it in (*registry.transform_names(), *seed_families()) if it not in _PRUNED)
    known = {it for group in others for case in cases_of(group) for it in _features(case.model())}
    models = {f"{group}/{it.name}": it.model() for group in _PRUNED for it in cases_of(group)}
    shown = {name: {*_features(it), *_mutated(name, it)} for name, it in models.items()}
    labelled = {f"{it.transform}/{it.case}" for it in every_label()} & models.keys()
    known.update(*(shown[it] for it in labelled))
    spare = models.keys() - labelled - set(cover(shown, known))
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
