"""onnx's inliner, which by itself forgets the defaults of a function's attributes."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from onnx import ModelProto, NodeProto, defs, helper, inliner

from onnx_conformance.protos.walk import all_nodes


def inline_functions(model: ModelProto, convert_version: bool = False) -> ModelProto:
    defaults = {
        (function.domain, function.name, function.overload): function.attribute_proto
        for function in model.functions
        if function.attribute_proto
    }
    if defaults:
        model = deepcopy(model)
        for call in (node for body in (model.graph, *model.functions) for node in all_nodes(body)):
            given = {attribute.name for attribute in call.attribute}
            declared = defaults.get((call.domain, call.op_type, call.overload), ())
            call.attribute.extend(it for it in declared if it.name not in given)
    return inliner.inline_local_functions(model, convert_version)


def inline_definitions(model: ModelProto, ops: Iterable[str]) -> ModelProto:
    """Each of these standard operators as the body that its schema gives for its types.

    The model must declare the types of its tensors.
    """
    typed = deepcopy(model)
    typed.graph.value_info.extend(
        helper.make_tensor_value_info(it.name, it.data_type, it.dims)
        for it in typed.graph.initializer
    )
    names = [("", op) for op in ops]
    return inliner.inline_selected_functions(typed, names, inline_schema_functions=True)


def has_definition(node: NodeProto) -> bool:
    """Whether its schema spells it in other operators."""
    if not defs.has(node.op_type, node.domain):
        return False
    schema: Any = defs.get_schema(node.op_type, domain=node.domain)
    return bool(schema.has_function or schema.has_context_dependent_function)
