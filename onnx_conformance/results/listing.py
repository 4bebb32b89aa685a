"""Two diagrams as the lines of a bug report: the graphs first, and their tensors last."""

from collections.abc import Collection

from onnx_conformance.results.diagram import Diagram, DiagramNode

_MOST_NODES = 8
_MOST_TENSORS = 8
_LONGEST_VALUES = 24  # Characters. Longer ones are random weights, which say nothing.
_SPELLED_OUT = ("int64[", "float[]")
"""Axes, sizes and plain numbers. Of any other constant, the type and shape may be what matters."""


def listing(before: Diagram | None, after: Diagram | None) -> dict[str, list[str]]:
    """Under `before` and `after` the nodes, under `with` the tensors, and under `now` new ones."""
    if before is None:
        return {}
    old, new = _nodes(before), _nodes(after) if after else []
    shared = set(old) & set(new) if max(len(old), len(new)) > _MOST_NODES else set()
    parts = {"before": _at_most(_MOST_NODES, old, shared, before["omitted"]) or ["no nodes"]}
    if after:
        parts["after"] = _at_most(_MOST_NODES, new, shared, after["omitted"]) or ["no nodes"]
    parts["with"] = _at_most(_MOST_TENSORS, tensors := _tensors(before))
    if after and (changed := [it for it in _tensors(after) if it not in tensors]):
        parts["now"] = _at_most(_MOST_TENSORS, changed)
    return parts


def _at_most(
    most: int, items: list[str], hidden: Collection[str] = (), omitted: int = 0
) -> list[str]:
    shown = [it for it in items if it not in hidden][:most]
    others = len(items) - len(shown) + omitted
    return [*shown, f"(and {others:,} more)"] if others else shown


def _nodes(diagram: Diagram) -> list[str]:
    literals = _literals(diagram)
    return [_node(node, literals) for node in diagram["nodes"]]


def _node(node: DiagramNode, literals: dict[str, str]) -> str:
    scope = f"in {node['scope']}: " if node["scope"] else ""
    attributes = f"<{', '.join(node['attributes'])}>" if node["attributes"] else ""
    operands = ", ".join(literals.get(name, name) or '""' for name in node["inputs"])
    results = ", ".join(name or '""' for name in node["outputs"])
    return f"{scope}{results} = {node['op']}{attributes}({operands})"


def _literals(diagram: Diagram) -> dict[str, str]:
    literals = {}
    for name, label in diagram["constants"].items():
        form, _, values = label.partition(" ")
        is_plain = form.startswith(_SPELLED_OUT) and "," not in form and "#" not in values
        if is_plain and name not in diagram["outputs"]:
            literals[name] = values if form.endswith("[]") else f"[{values}]"
    return literals


def _tensors(diagram: Diagram) -> list[str]:
    tensors = [f"opset {diagram['opset']}"] if diagram.get("opset") else []
    tensors += [f"input {form} {name}" for name, form in diagram["inputs"].items()]
    tensors += [f"output {form} {name}" for name, form in diagram["outputs"].items()]
    literals = _literals(diagram)
    for name, label in diagram["constants"].items():
        form, _, values = label.partition(" ")
        if name not in literals:
            is_short = 0 < len(values) <= _LONGEST_VALUES and "#" not in values
            tensors.append(f"{form} {name}" + (f" = {{{values}}}" if is_short else ""))
    return tensors
