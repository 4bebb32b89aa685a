"""Reads the look-up tables that operators hold in their attributes."""

from itertools import repeat
from typing import Any

from onnx import AttributeProto, NodeProto, helper

from onnx_conformance import files

# For each operator, how the names of the attributes with its keys begin.
_KEYS = {
    "CategoryMapper": "cats_",
    "DictVectorizer": ("string_vocabulary", "int64_vocabulary"),
    "Imputer": "replaced_value_",
    "LabelEncoder": ("keys_", "classes_"),
    "OneHotEncoder": "cats_",
    "StringNormalizer": "stopwords",
    "TfIdfVectorizer": "pool_",
}
WITH_KEYS = frozenset(_KEYS)


def entries_of(node: NodeProto) -> list[tuple[Any, Any]]:
    """Each key that a node looks for, with what stands for it in the result."""
    if node.op_type not in _KEYS:
        return []
    lists = [listed(a) for a in node.attribute if a.name.startswith(_KEYS[node.op_type])]
    if node.op_type == "Imputer":
        imputed = tuple(it for a in node.attribute if "imputed" in a.name for it in listed(a))
        return list(zip(lists[0] if lists else [0], repeat(imputed)))
    if node.op_type == "CategoryMapper":
        return [*zip(*lists, strict=False), *zip(*lists[::-1], strict=False)]
    values = next((listed(a) for a in node.attribute if a.name.startswith("values_")), None)
    return [it for keys in lists for it in zip(keys, values or range(len(keys)), strict=False)]


def listed(attribute: AttributeProto) -> list[Any]:
    """An attribute's numbers or strings, whether it holds one, a list or a tensor."""
    if attribute.HasField("t"):
        return list(files.tensor_array(attribute.t).ravel().tolist())
    value = helper.get_attribute_value(attribute)
    items = value if isinstance(value, list) else [value]
    return [it.decode(errors="replace") if isinstance(it, bytes) else it for it in items]
