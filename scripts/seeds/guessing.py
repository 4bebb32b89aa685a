"""Guesses a use of an operator that has no node test, from its schema alone."""

import re
from random import Random
from typing import Any

import numpy as np
from onnx import AttributeProto, ModelProto, TensorProto, TypeProto, ValueInfoProto, helper

from onnx_conformance.cases.text import ir_version_for

_SHAPES = ((2, 2), (2, 2), (2, 1), (1, 2, 3, 3), (1, 5), (2,), ())
_ELEMENTS = {"float": np.float32, "int64": np.int64, "string": np.object_}


def guess(schema: Any, opset: int, random: Random) -> tuple[ModelProto, dict[str, Any]]:
    """A model of one node, and values for it. Most guesses are not valid."""
    length, share = random.choice((1, 2)), random.choice((0, 0.5, 0.8, 1))
    attributes = {
        name: _attribute(it, length if random.random() < 0.9 else 4, random)
        for name, it in sorted(schema.attributes.items())
        if it.required or (not it.default_value.type and random.random() < share)
    }
    formals = [it for it in schema.inputs if it.option.name != "Optional" or random.random() < 0.5]
    formals += [it for it in formals if it.option.name == "Variadic"]
    inputs, feed = [], {}
    for at, formal in enumerate(formals):
        kind, feed[f"x{at}"] = _input(formal, random)
        inputs.append(helper.make_value_info(f"x{at}", kind))
    outputs = [f"y{at}" for at in range(max(1, schema.min_output))]
    node = helper.make_node(schema.name, list(feed), outputs, domain=schema.domain, **attributes)
    graph = helper.make_graph([node], "g", inputs, [ValueInfoProto(name=it) for it in outputs])
    versions = {"": opset} | ({schema.domain: schema.since_version} if schema.domain else {})
    imports = [helper.make_opsetid(*it) for it in versions.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=ir_version_for(opset)), feed


def _attribute(attribute: Any, length: int, random: Random) -> Any:
    words = re.findall(r"\b[A-Z][A-Z_]{3,}\b", attribute.description)
    match int(attribute.type):
        case AttributeProto.INT:
            return random.choice((0, 1, length))
        case AttributeProto.INTS:
            start = int("shape" in attribute.name or "dimension" in attribute.name) * 2
            return list(range(start, start + length))
        case AttributeProto.FLOATS:
            return [0.75, -1.5, 1.25, 0.5][:length]
        case AttributeProto.STRINGS:
            return [random.choice(words)] * length if words else list("abcd"[:length])
    return None


def _input(formal: Any, random: Random) -> tuple[TypeProto, Any]:
    plain = [
        it
        for it in sorted(formal.types)
        if set(re.findall(r"\w+", it)) <= {*_ELEMENTS, "tensor", "seq", "map"}
    ]
    floats = [it for it in plain if "float" in it]
    *wrappers, element = re.findall(r"\w+", random.choice(plain + floats * 4))
    shape = () if "scalar" in formal.description else random.choice(_SHAPES)
    code = helper.np_dtype_to_tensor_dtype(np.dtype(_ELEMENTS[element]))
    values = np.full(shape, random.choice((0, 0, 0, 2))).astype(
        str if element == "string" else np.int64
    )
    tensor: Any = values.astype(_ELEMENTS[element])
    if wrappers[0] == "map":
        key = TensorProto.STRING if wrappers[1] == "string" else TensorProto.INT64
        kind = helper.make_map_type_proto(key, helper.make_tensor_type_proto(code, ()))
        return kind, {"a" if wrappers[1] == "string" else 0: tensor.flat[0]}
    kind = helper.make_tensor_type_proto(code, shape)
    return (
        (helper.make_sequence_type_proto(kind), [tensor] * 2)
        if wrappers[0] == "seq"
        else (kind, tensor)
    )
