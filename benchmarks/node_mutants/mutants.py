"""Mechanical changes to one node of a model."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from onnx import AttributeProto, ModelProto, NodeProto, defs, helper, numpy_helper

from onnx_conformance.protos.schemas import find_schema

Edit = Callable[[NodeProto], None]


def mutants(model: ModelProto) -> Iterator[tuple[str, ModelProto]]:
    """Each with what was done. Most are invalid or harmless; the caller runs them to see."""
    versions = {it.domain: it.version for it in model.opset_import}
    for at, node in enumerate(model.graph.node):
        schema = find_schema(node.op_type, versions.get(node.domain, 1), node.domain)
        for description, edit in _edits(node, schema) if schema else ():
            mutant = deepcopy(model)
            edit(mutant.graph.node[at])
            yield f"{node.op_type} {at}: {description}", mutant


def _edits(node: NodeProto, schema: Any) -> Iterator[tuple[str, Edit]]:
    given = {it.name: it for it in node.attribute}
    for name, declared in schema.attributes.items():
        if name in given and not declared.required:
            yield f"{name} dropped", partial(_set, name, None)
        attribute = given.get(name, declared.default_value)
        for n, value in enumerate(_other_values(attribute, declared.description)):
            yield f"{name} changed ({n})", partial(_set, name, value)
    for at, formal in enumerate(schema.inputs[: len(node.input)]):
        if node.input[at] and formal.option == defs.OpSchema.FormalParameterOption.Optional:
            yield f"input {formal.name} dropped", partial(_drop_input, at)
    for first, second in combinations(range(len(node.input)), 2):
        if node.input[first] and node.input[second]:
            yield f"inputs {first} and {second} swapped", partial(_swap, first, second)


def _other_values(attribute: AttributeProto, description: str) -> list[Any]:
    if not attribute.type or attribute.HasField("g"):
        return []
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.TENSOR:
        array = numpy_helper.to_array(value).copy()
        if not array.size or array.dtype.kind not in "fiu":
            return []
        array.flat[-1] = _nudged(array.flat[-1].item(), "")[0]
        return [numpy_helper.from_array(array)]
    if isinstance(value, list):
        return [[*value[:-1], it] for last in value[-1:] for it in _nudged(last, description)[:1]]
    return _nudged(value, description)


def _nudged(value: Any, description: str) -> list[Any]:
    if isinstance(value, bytes):  # A schema lists an attribute's other values in its prose.
        words = dict.fromkeys(re.findall(r"[A-Za-z_0-9]{3,}", description))
        return [value + b"x", *(it.encode() for it in words if it.encode() != value)]
    if isinstance(value, float):
        return [value * 1.1 if value else 0.1]
    return [value + 1, value - 1] if isinstance(value, int) else []


def _set(name: str, value: Any, node: NodeProto) -> None:
    kept = [deepcopy(it) for it in node.attribute if it.name != name]
    del node.attribute[:]
    node.attribute.extend(kept if value is None else [*kept, helper.make_attribute(name, value)])


def _drop_input(at: int, node: NodeProto) -> None:
    node.input[at] = ""


def _swap(first: int, second: int, node: NodeProto) -> None:
    node.input[first], node.input[second] = node.input[second], node.input[first]


def inside_a_large_model(model: ModelProto, nodes: int = 200) -> ModelProto:
    """With float inputs that are computed, and a long chain of unrelated nodes beside it."""
    large = deepcopy(model)
    graph, added = large.graph, []
    if all(it.domain for it in large.opset_import):
        large.opset_import.add(domain="", version=18)
    outputs = {it.name for it in graph.output}
    for value in graph.input:
        if value.type.tensor_type.elem_type == 1 and value.name not in outputs:
            added.append(helper.make_node("Neg", [f"{value.name} fed"], [f"-{value.name}"]))
            added.append(helper.make_node("Neg", [f"-{value.name}"], [value.name]))
            value.name += " fed"
    graph.input.append(helper.make_tensor_value_info("chain 0", 1, [2, 3]))
    graph.output.append(helper.make_tensor_value_info(f"chain {nodes}", 1, [2, 3]))
    chain = (
        helper.make_node(("Tanh", "Neg", "Softsign")[n % 3], [f"chain {n}"], [f"chain {n + 1}"])
        for n in range(nodes)
    )
    whole = [*added, *map(deepcopy, graph.node), *chain]
    del graph.node[:]
    graph.node.extend(whole)
    return large


def differ(first: Any, second: Any) -> bool:
    """Beyond doubt: in shape, or by a hundredth of a finite value, or a tenth in a 16-bit float."""
    if isinstance(first, list):
        return len(first) != len(second) or any(map(differ, first, second))
    if not isinstance(first, np.ndarray) or not isinstance(second, np.ndarray):
        return type(first) is not type(second)
    if first.shape != second.shape or "float" not in first.dtype.name:
        return not np.array_equal(first, second)
    share = 0.1 if first.itemsize == 2 else 0.01
    old, new = first.astype(float), second.astype(float)
    with np.errstate(invalid="ignore"):
        return bool((np.abs(old - new) > share * (np.abs(old) + 0.01))[np.isfinite(old)].any())
