"""A model whose functions give custom operators their meaning."""

from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

import onnx
from onnx import FunctionProto, ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.files import limits
from onnx_conformance.files.disk import read_bytes
from onnx_conformance.files.formats import decode_model
from onnx_conformance.protos.schemas import NEWEST_OPSET, find_schema
from onnx_conformance.protos.walk import STANDARD_DOMAINS, all_nodes, opset_of


def load_definitions(path: str) -> ModelProto:
    """Its graph is ignored. The caller must not change it."""
    return _checked(read_bytes(path, limits.MAX_PROTOBUF_BYTES), path)


@lru_cache(maxsize=4)
def _checked(data: bytes, path: str) -> ModelProto:
    model = decode_model(data, path)
    if not model.functions:
        raise UsageError(f"{path}: it holds no function, and so defines no operator")
    calls: dict[tuple[str, str, str], set[tuple[str, str, str]]] = {}
    for function in model.functions:
        key = (function.domain, function.name, function.overload)
        if key in calls:
            raise UsageError(f"{path}: it defines {function.name} twice")
        calls[key] = {(it.domain, it.op_type, it.overload) for it in all_nodes(function)}
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        names = " -> ".join(name for _, name, _ in error.args[1])
        raise UsageError(f"{path}: a definition is recursive: {names}") from None
    for function in model.functions:
        if problem := _problem(function, set(calls)):
            raise UsageError(f"{path}: the definition of {function.name} {problem}")
    return model


def _problem(function: FunctionProto, defined: set[tuple[str, str, str]]) -> str | None:
    opset = opset_of(function)
    if opset > NEWEST_OPSET:
        return f"has opset {opset}, and onnxruntime loads none past {NEWEST_OPSET}"
    if function.domain in STANDARD_DOMAINS and find_schema(function.name, NEWEST_OPSET):
        return "would replace a standard operator"
    if any((it.domain, it.op_type, it.overload) in defined for it in all_nodes(function)):
        return None  # The checker takes a function alone, and would miss the one that it calls.
    context = onnx.checker.C.CheckerContext()
    context.ir_version = onnx.IR_VERSION
    context.opset_imports = {it.domain: it.version for it in function.opset_import}
    try:
        onnx.checker.check_function(function, context)
    except onnx.checker.ValidationError as error:
        return f"is not valid: {' '.join(str(error).partition('==>')[0].split())}"
    return None
