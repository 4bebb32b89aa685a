"""A selection of models that a command has made, as ONNX text: a folder with a file a label.

    # abs_5f0c11d2
    <ir_version: 8, opset_import: ["" : 18]>
    graph (float[2] x_0) => (float[2] t_0) { t_0 = Abs (x_0) }
    graph (int32[3] x_1) => (int32[3] t_1) { t_1 = Abs (x_1) }  # no domain: t_1

A case is a paragraph, and each graph of a bundle is a line. Its name ends in a hash of the model,
so it never comes to mean another. A comment says what ONNX text cannot: which nodes and tensors
lack an optional field. Optimizers do treat a tensor without raw_data otherwise.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from onnx import GraphProto, ModelProto, numpy_helper, parser, printer

from onnx_conformance.cases import Case
from onnx_conformance.protos.walk import all_graphs, all_nodes

_COMMENT = "  # "


@dataclass(frozen=True)
class Selection:
    folder: Path

    def cases(self) -> list[Case]:
        """A model is parsed only when it is needed."""
        texts = (path.read_text("utf-8") for path in self.folder.glob("*.txt"))
        paragraphs = (it.partition("\n") for text in texts for it in text.split("\n\n"))
        bodies = {title.removeprefix("# "): body for title, _, body in paragraphs}
        return [Case(name, partial(from_text, bodies[name])) for name in sorted(bodies)]

    def add(self, labelled: Iterable[tuple[str, ModelProto]]) -> None:
        """The cases that are there stay, since users' baselines hold them."""
        texts = {case.name: to_text(case.model()) for case in self.cases()}
        for label, model in labelled:
            text = to_text(model)
            content = from_text(text).SerializeToString(deterministic=True)
            texts[f"{label}_{hashlib.sha256(content).hexdigest()[:8]}"] = text
        files = defaultdict(list)
        for name in sorted(texts):
            files[name.rpartition("_")[0]].append(f"# {name}\n{texts[name]}")
        self.folder.mkdir(exist_ok=True)
        for label, paragraphs in files.items():
            (self.folder / f"{label}.txt").write_text("\n".join(paragraphs), "utf-8", newline="\n")


def to_text(model: ModelProto) -> str:
    lines = []
    for part in _parts(model):
        head, _, body = re.sub(r"\s*\n\s*", " ", printer.to_text(part)).partition(" > ")
        # onnx 1.22 reads a whole number into an attribute's integer field too.
        body = re.sub(r"(: float = -?\d+)(?=[,>])", r"\1.0", body)
        lacking = defaultdict(list)
        for field, name, owner in _optional_fields(part):
            if not owner.HasField(field):
                lacking[field].append(name)
        notes = "; ".join(f"no {field}: {', '.join(names)}" for field, names in lacking.items())
        lines.append(body.strip() + (notes and _COMMENT + notes))
    return "\n".join([head.replace("< ", "<") + ">", *lines, ""])


def is_held_by_text(model: ModelProto) -> bool:
    """onnx prints no sparse or 4-bit tensor."""
    try:
        return printer.to_text(from_text(to_text(model))) == printer.to_text(model)
    except parser.ParseError:
        return False


def from_text(text: str) -> ModelProto:
    head, *lines = text.splitlines()
    model, *others = (_from_line(head, line) for line in lines)
    for other in others:
        model.graph.MergeFrom(other.graph)
    return model


def _from_line(head: str, line: str) -> ModelProto:
    body, _, comment = line.partition(_COMMENT)
    notes = (it.removeprefix("no ").partition(": ") for it in comment.split("; "))
    lacking = {(field, name) for field, _, names in notes for name in names.split(", ")}
    model = parser.parse_model(head + body)
    for field, name, owner in _optional_fields(model):
        if (field, name) in lacking:
            owner.ClearField(field)
        elif field == "raw_data":
            raw = numpy_helper.from_array(numpy_helper.to_array(owner))
            raw.name = owner.name
            owner.CopyFrom(raw)
    return model


def _parts(model: ModelProto) -> list[ModelProto]:
    """The graphs of a bundle, whose names end in their numbers. Any other model stays whole."""
    graphs: dict[str, GraphProto] = defaultdict(lambda: GraphProto(name=model.graph.name))
    for field in ("input", "initializer", "node", "value_info", "output"):
        for it in getattr(model.graph, field):
            name = max(it.output) if field == "node" else it.name
            getattr(graphs[name.rpartition("_")[2]], field).append(it)
    if model.functions or not all(it.isdecimal() and graphs[it].output for it in graphs):
        return [model]
    head = {"ir_version": model.ir_version, "opset_import": model.opset_import}
    return [ModelProto(graph=graphs[it], **head) for it in sorted(graphs, key=int)]


def _optional_fields(model: ModelProto) -> Iterator[tuple[str, str, Any]]:
    """Each with its owner and the owner's name. A node and its attribute go by its first output."""
    for graph in all_graphs(model.graph):
        yield from (("raw_data", it.name, it) for it in graph.initializer)
    for node in (it for body in (model.graph, *model.functions) for it in all_nodes(body)):
        yield "domain", node.output[0], node
        for tensor in (it.t for it in node.attribute if it.HasField("t")):
            yield from ((field, node.output[0], tensor) for field in ("raw_data", "name"))
