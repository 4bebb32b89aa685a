"""Deletes the pinned draws that show nothing new: `python -m scripts.prune_pins [RESULTS...]`.

The draws that stay hold every feature of their strategy's models, both where the reference
rewrites and where it does not, each of its reasons to refuse, and each kind of fault in RESULTS.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path

from onnx import ModelProto, numpy_helper

from onnx_conformance import registry, rewrite
from onnx_conformance.cases import Case
from onnx_conformance.cases.pins import Pins
from onnx_conformance.errors import UsageError
from onnx_conformance.protos.declarations import dimensions
from onnx_conformance.protos.schemas import decode
from onnx_conformance.protos.walk import all_nodes, operators
from onnx_conformance.rewrite.driver import Decision
from scripts.seeds.covering import cover, kind_of


def main(results: list[str]) -> None:
    faults: dict[tuple[str, str], set[Hashable]] = defaultdict(set)
    for path in results:
        for row in json.loads(Path(path).read_text())["results"]:
            if row["verdict"] not in ("equal", "undecided"):
                kind = (path, row["verdict"], row.get("cause") or _wording(row["detail"]))
                faults[row["transform"], row["case"]].add(kind)
    count = 0
    for transform in registry.transform_names():
        pins = Pins(transform)
        shown = {
            case.name: {*_features(transform, case), *faults[transform, case.name]} for case in pins
        }
        kept = set(cover(shown))
        lines = [words for words in pins.lines() if words[0] in kept]
        pins.path.write_text("".join(" ".join(words) + "\n" for words in lines), "ascii")
        count += len(kept)
    print(f"{count} draws stay in the default run")


def _features(transform: str, case: Case) -> Iterator[Hashable]:
    model = after = case.model()
    decisions: list[Decision] = []
    with suppress(UsageError):
        after = rewrite.apply(model, [transform], options=case.options, explain=decisions.append)
    yield from (_wording(str(it)) for it in decisions)
    yield frozenset(operators(after))
    yield from ((after != model, it) for it in _traits(model))


def _traits(model: ModelProto) -> Iterator[Hashable]:
    graph = model.graph
    constants = {it.name: numpy_helper.to_array(it) for it in graph.initializer}
    yield bool(model.functions), bool(graph.value_info)
    yield "outputs", min(len(graph.output), 2)
    for declared in graph.input:
        dims = dimensions(declared.type) or []
        yield declared.name in constants, declared.type.tensor_type.elem_type
        yield from (("rank", len(dims)), ("sizes", frozenset(map(type, dims))))
    for node in all_nodes(graph):
        yield node.op_type, len(node.input), len(node.output), bool(node.name)
        for it in node.attribute:
            yield node.op_type, it.name, kind_of(decode(it))
        for at, name in enumerate(node.input[:5]):
            if name in constants:
                yield node.op_type, at, kind_of(constants[name])
                yield node.op_type, at, constants[name].ndim, constants[name].size > 1


def _wording(line: str) -> str:
    """Without the names and numbers that differ from one model to the next."""
    return re.sub(r"'[^']*'|\[[^\]]*\]|\S*\d\S*", "", line)


if __name__ == "__main__":
    main(sys.argv[1:])
