"""A diagram as the boxes of a picture, with those marked that the other graph lacks."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from onnx_conformance.results.diagram import Diagram, DiagramNode


@dataclass
class Box:
    title: str
    notes: list[str]
    reads: list[str]
    writes: list[str]
    identity: Hashable
    """Equal for two boxes, one in each graph, that the optimizer left alone."""
    is_operator: bool = False
    changed: bool = False


def compared_boxes(before: Diagram | None, after: Diagram | None) -> tuple[list[Box], list[Box]]:
    """Each graph's boxes in the order of evaluation. A graph on its own has no marks."""
    shared = _computed(before) & _computed(after)
    old, new = (list(_boxes(diagram, shared)) if diagram else [] for diagram in (before, after))
    if before and after:
        _mark_unmatched(old, new)
        _mark_unmatched(new, old)
    return old, new


def _computed(diagram: Diagram | None) -> set[str]:
    return {name for node in diagram["nodes"] for name in node["outputs"]} if diagram else set()


def _mark_unmatched(boxes: list[Box], others: list[Box]) -> None:
    unmatched = Counter(other.identity for other in others)
    for box in boxes:
        box.changed = unmatched[box.identity] <= 0
        unmatched[box.identity] -= 1


def _boxes(diagram: Diagram, shared: set[str]) -> Iterator[Box]:
    constants = diagram["constants"]
    # Optimizers rename freely, so a tensor that only one graph names is known by its producer.
    aliases = constants | {
        name: f"{node['op']} output {position}"
        for node in diagram["nodes"]
        for position, name in enumerate(node["outputs"])
        if name and name not in shared
    }
    for position, (name, form) in enumerate(diagram["inputs"].items()):
        yield Box(name, [form], [], [name], ("input", position, name, form))
    for node in diagram["nodes"]:
        yield _operator_box(node, constants, aliases)
    for position, (name, form) in enumerate(diagram["outputs"].items()):
        notes = [form, f"= {constants[name]}"] if name in constants else [form]
        yield Box(name, notes, [name], [], ("output", position, name, *notes))


def _operator_box(node: DiagramNode, constants: dict[str, str], aliases: dict[str, str]) -> Box:
    notes = [f"in {node['scope']}"] if node["scope"] else []
    notes += node["attributes"]
    notes += [
        f"{position}: {constants[name]}"
        for position, name in enumerate(node["inputs"])
        if name in constants
    ]
    operands = tuple(aliases.get(name, name) for name in node["inputs"])
    identity = (node["op"], operands, len(node["outputs"]), *notes)
    return Box(node["op"], notes, node["inputs"], node["outputs"], identity, is_operator=True)
