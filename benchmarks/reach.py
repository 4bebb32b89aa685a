"""python -m benchmarks.reach: the operators that the default suite holds, and the passes it fires.

A sample of the suite, by `--cases` or `--transform`, gives lower bounds.
"""

import argparse
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from typing import Any
from unittest import mock

import onnx
from onnx import ModelProto
from onnxslim import slim
from onnxslim.core.optimization import get_fusion_patterns
from onnxslim.third_party.onnx_graphsurgeon import Node

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import all_cases_of, seed_families
from onnx_conformance.cases.pins import Pins
from onnx_conformance.optimizers import OptimizerFailed, open_optimizer
from onnx_conformance.protos.walk import all_nodes

Reach = tuple[Collection[str], Collection[str]]
"""What was reached, and all that there is."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", action="append", choices=MEASURES, help="default: all")
    parser.add_argument("--transform", action="append", metavar="GLOB", help="default: all")
    parser.add_argument("--cases", type=int, help="about so many of each transform or family")
    arguments = parser.parse_args()
    models = list(default_suite(arguments.transform or ["*"], arguments.cases))
    print(f"{len(models)} models")
    for name in arguments.measure or MEASURES:
        reached, existing = MEASURES[name](models)
        missed = [it for it in existing if it not in reached]
        print(f"{name}: {len(existing) - len(missed)} of {len(existing)}")
        print(f"  not reached: {', '.join(missed) or 'none'}", flush=True)


def default_suite(globs: list[str], count: int | None) -> Iterator[ModelProto]:
    for name in (*registry.transform_names(), *seed_families()):
        if any(fnmatchcase(name, it) for it in globs):
            cases = [*all_cases_of(name), *([] if name in seed_families() else Pins(name))]
            stride = max(1, len(cases) // count) if count else 1
            yield from (case.model() for case in cases[::stride])


def operators(models: Iterable[ModelProto]) -> Reach:
    held = {
        node.op_type
        for model in models
        for body in (model.graph, *model.functions)
        for node in all_nodes(body)
        if node.domain in ("", "ai.onnx", "ai.onnx.ml")
    }
    return held, sorted({it.name for it in onnx.defs.get_all_schemas() if not it.domain})


def passes_of(spec: str, models: Iterable[ModelProto]) -> Reach:
    with open_optimizer(spec) as optimizer:
        fired = {name for model in models for name in optimizer.fired(model) or ()}
        return fired, optimizer.passes()


def onnxscript_fusions(models: Iterable[ModelProto]) -> Reach:
    """The rules that it applies only for onnxruntime. A rule's name has its module's in front."""
    with open_optimizer("onnxscript") as plain:
        common = plain.passes()
    fired, passes = passes_of("onnxscript-ort", models)
    return fired, [name for name in passes if "." in name and name not in common]


def onnxslim_matchers(models: Iterable[ModelProto]) -> Reach:
    """Some matchers share the name of a pass, so `fired` cannot tell them apart."""
    fired = set()
    with open_optimizer("benchmarks.reach:slim_and_name_matchers") as optimizer:
        for model in models:
            with suppress(OptimizerFailed):
                fired.update(optimizer(model).doc_string.split())
    return fired, [type(it).__name__ for it in _matchers()]


def slim_and_name_matchers(model: ModelProto) -> ModelProto:
    """Runs in a worker, since some cases kill the process."""
    fired = []

    def noting(matcher: Any) -> Callable[..., Any]:
        rewrite = matcher.rewrite

        def noted(**keywords: Any) -> Any:
            before = _wiring(matcher)
            replacement = rewrite(**keywords)
            if replacement or _wiring(matcher) != before:
                fired.append(type(matcher).__name__)
            return replacement

        return noted

    with ExitStack() as patches:
        for matcher in _matchers():
            patches.enter_context(mock.patch.object(matcher, "rewrite", noting(matcher)))
        slim(model)
    model.doc_string = " ".join(fired)
    return model


def _wiring(matcher: Any) -> list[object]:
    """Of the nodes just matched. Some matchers rewire them, and return no replacement."""
    nodes = [it for it in vars(matcher).values() if isinstance(it, Node)]
    return [([it.name for it in (*node.inputs, *node.outputs)], len(node.users)) for node in nodes]


def _matchers() -> list[Any]:
    return [it for of_one_name in get_fusion_patterns().values() for it in of_one_name]


MEASURES: dict[str, Callable[[list[ModelProto]], Reach]] = {
    "operators": operators,
    "onnxruntime": lambda models: passes_of("onnxruntime-all", models),
    "onnxscript": onnxscript_fusions,
    "onnxslim": onnxslim_matchers,
}

if __name__ == "__main__":
    main()
