"""Derives each operator's specimens from onnx: `python -m scripts.seeds.specimens`."""

import argparse
import json
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby, islice
from random import Random
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, TensorProto, TypeProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from generators.seeds.operators.formulas import grow
from generators.seeds.operators.growth import Growth
from generators.seeds.operators.operands import instance
from generators.seeds.operators.specimens import (
    PATH,
    Operator,
    Specimen,
    operators,
)
from onnx_conformance.cases import Rejected
from onnx_conformance.cases.draft import ONNX_ERRORS
from onnx_conformance.cases.patterns import NEWEST_OPSET, OLDEST_OPSET
from onnx_conformance.cases.roles import ELEMENTS, has_role
from onnx_conformance.cases.text import DEFAULT_OPSET, ir_version_for, with_inferred_outputs
from onnx_conformance.oracle import sample_inputs, why_unrunnable
from onnx_conformance.protos.declarations import innermost
from onnx_conformance.protos.schemas import find_schema
from scripts.seeds.guessing import guess
from scripts.seeds.probing import Feed, Probe

Example = tuple[ModelProto, Feed]
_DOMAINS = ("", "ai.onnx.ml")
_NEWEST_FIRST = (NEWEST_OPSET, 24, 21, 17)
_ELEMENTS: list[int] = sorted({*ELEMENTS, TensorProto.UINT32, TensorProto.STRING})
_RANKS = list(range(6))
_AN_OPERATOR = 12
_GUESSES = 400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="derive only these")
    chosen = parser.parse_args().operators
    warnings.simplefilter("ignore")
    tests, table, lacking = _node_tests(), json.loads(PATH.read_text()), []
    schemas = {it.name: it for it in onnx.defs.get_all_schemas() if it.domain in _DOMAINS}
    for name in chosen or sorted(set(schemas) - {"Constant"}):
        guesses = islice(_guesses(schemas[name]), 5)
        entry = _calibrated(name, _specimens(tests[name])) or _calibrated(name, _specimens(guesses))
        if entry:
            table[name] = entry
        else:
            lacking.append(name)
    entries = (f"{json.dumps(name)}: {json.dumps(table[name])}" for name in sorted(table))
    PATH.write_text("{\n" + ",\n".join(entries) + "\n}\n")
    print(f"{len(table)} operators; none that onnxruntime runs for {', '.join(lacking)}")


def _node_tests() -> dict[str, list[Example]]:
    """The smallest of each form, plainest first."""
    forms: dict[str, dict[str, Example]] = defaultdict(dict)
    found = []
    for test in collect_testcases():
        model = test.model
        if model is None or not test.data_sets or len(model.graph.node) != 1:
            continue
        names = [it.name for it in model.graph.input]
        feed = dict(zip(names, map(_as_input, test.data_sets[0][0]), strict=False))
        declared = (*model.graph.input, *model.graph.output)
        is_plain = all(innermost(it.type).tensor_type.elem_type in _ELEMENTS for it in declared)
        sizes = [it.size for it in feed.values() if isinstance(it, np.ndarray)]
        if is_plain and min(sizes, default=1) > 0 and sum(sizes) < 4000:
            found.append((sum(sizes), test.name, model, feed))
    for *_, model, feed in sorted(found, key=lambda it: (_oddity(it[2]), *it[:2])):
        forms[model.graph.node[0].op_type].setdefault(_form(model, feed), (model, feed))
    return defaultdict(list, {op: list(it.values()) for op, it in forms.items()})


def _as_input(value: Any) -> Any:
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic | int | float) else value


def _oddity(model: ModelProto) -> int:
    node = model.graph.node[0]
    elements = [it.type.tensor_type.elem_type for it in model.graph.input]
    odd = sum(it not in (TensorProto.FLOAT, TensorProto.INT64) for it in elements)
    odd += elements[:1] != [TensorProto.FLOAT]
    return odd + sum(not has_role(node.op_type, it.name) for it in node.attribute)


def _form(model: ModelProto, feed: Feed) -> str:
    """What tells a test from another, apart from the numbers that are drawn anyway."""
    node = model.graph.node[0]
    attributes = [(it.name, it.s, has_role(node.op_type, it.name) or it.i) for it in node.attribute]
    ranks = [(np.ndim(it) if isinstance(it, np.ndarray) else None) for it in feed.values()]
    kinds = [str(it.type.WhichOneof("value")) for it in model.graph.input]
    return repr(
        (
            attributes,
            ranks,
            kinds,
            [[bool(it) for it in names] for names in (node.input, node.output)],
        )
    )


def _guesses(schema: Any) -> Iterator[Example]:
    """Those that onnxruntime runs. They are tried in the oracle's process, which they may kill."""
    if schema.deprecated:
        schema = onnx.defs.get_schema(schema.name, schema.since_version - 1, schema.domain)
    if not schema.domain and find_schema(schema.name, NEWEST_OPSET) is None:
        return
    random = Random(schema.name)
    for _ in range(_GUESSES):
        with suppress(*ONNX_ERRORS, IndexError):
            model, feed = guess(schema, random.choice(_NEWEST_FIRST), random)
            model = with_inferred_outputs(model, strict=True)
            for output in model.graph.output:
                if not output.type.WhichOneof("value"):
                    output.type.tensor_type.elem_type = TensorProto.FLOAT
            if sample_inputs(model) is not None:
                yield model, feed


def _specimens(examples: Iterable[Example]) -> list[str]:
    texts: dict[str, None] = {}
    for model, feed in examples:
        if (probe := _probe(model, feed)) and (specimen := probe.specimen()) is not None:
            texts[" ".join(onnx.printer.to_text(specimen).split())] = None
    # The plainest, and an even spread of the rest.
    found = list(texts)
    half = _AN_OPERATOR // 2
    return found[:half] + found[half :: max(1, (len(found) - half) // half)]


def _probe(model: ModelProto, feed: Feed) -> Probe | None:
    """onnxruntime may lack a kernel for the newest version of an operator that it runs."""
    for opset in _NEWEST_FIRST:
        for entry in model.opset_import:
            entry.version = entry.version if entry.domain else min(entry.version, opset)
        model.ir_version = min(model.ir_version, ir_version_for(NEWEST_OPSET))
        with suppress(Exception):  # onnxruntime's errors have no common class.
            return Probe(model, feed)
    return None


def _calibrated(name: str, texts: list[str]) -> dict[str, Any] | None:
    """With the opsets, ranks and element types at which a node that is grown from them runs."""
    random = Random(name)
    operator = operators()[name] = Operator(name, texts, [], _RANKS, _ELEMENTS)

    def runs(opset: int, rank: int | None = None, element: int | None = None) -> bool:
        for _ in range(8 if texts else 0):
            growth = Growth(opset, random)
            with suppress(Rejected):
                source = _source(growth, growth.pick(operator.specimens), rank, element)
                if why_unrunnable(grow(growth, f"{name}(x)", source)) is None:
                    return True
        return False

    def version(opset: int) -> int:
        schema = find_schema(name, opset)
        return schema.since_version if schema else 0

    versions = [list(it) for _, it in groupby(range(OLDEST_OPSET, NEWEST_OPSET + 1), version)]
    opsets = [n for it in versions for n in (it if runs(it[-1]) else filter(runs, it[:1]))]
    if not opsets:
        return None
    usual = min(opsets, key=lambda it: abs(it - DEFAULT_OPSET))
    ranks = [it for it in _RANKS if runs(usual, rank=it)]
    elements = [it for it in _ELEMENTS if runs(usual, element=it)]
    return {"opsets": opsets, "ranks": ranks, "elements": elements, "texts": texts}


def _source(growth: Growth, specimen: Specimen, rank: int | None, element: int | None) -> TypeProto:
    """The type of the specimen's first operand, with this rank or element type."""
    like = next(iter(specimen.operands.values()), None)
    source = instance(growth, like.type, {}) if like else helper.make_tensor_type_proto(1, ())
    if not source.HasField("tensor_type"):
        return source
    shape = [it.dim_value for it in source.tensor_type.shape.dim]
    if rank is not None and rank != len(shape):
        shape = [growth.pick((1, 2, 4)) for _ in range(rank)]
    return helper.make_tensor_type_proto(element or source.tensor_type.elem_type, shape)


if __name__ == "__main__":
    main()
