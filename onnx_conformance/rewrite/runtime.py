"""What onnxruntime makes of a few nodes. It has no kernel for much that is valid."""

from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from typing import Any

from onnx import ModelProto, NodeProto, TensorProto, helper

from onnx_conformance.protos.walk import without_last_absent
from onnx_conformance.rewrite.ir import Node, Tensor
from onnx_conformance.rewrite.shapes.declarations import type_of

_IR_VERSION = 8
_FATAL_ERRORS_ONLY = 4


class Kernels:
    """Tries each kind of node once."""

    def __init__(self, opset: int) -> None:
        self._opset = opset
        self._found: dict[Hashable, bool] = {}

    def lack(self, node: Node) -> bool:
        """Whether onnxruntime loads this opset, but not the node. Unknown types prove nothing."""
        kind = (node.signature, *((it.dtype is None, it.dtype) for it in node.inputs))
        kind += tuple(str(it.container_type) for it in node.inputs)
        if kind not in self._found:
            inputs = [it for it in dict.fromkeys(node.inputs) if it.name]
            outputs = [it for it in node.outputs if it.name]
            self._found[kind] = (
                all(it.is_typed for it in inputs)
                and not _loads(as_model(self._opset, [node], inputs, outputs))
                and _loads(_plainest_model(self._opset))
            )
        return self._found[kind]


def as_model(
    opset: int, nodes: Sequence[Node], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> bytes:
    """It holds no name, shape or value of the source, so like nodes share one session."""
    names: dict[Tensor, str] = {}

    def name(tensor: Tensor) -> str:
        return tensor.name and names.setdefault(tensor, f"t{len(names)}")

    model = _empty_model(opset)
    for tensor in inputs:
        model.graph.input.add(name=name(tensor), type=type_of(tensor))
    for node in nodes:
        model.graph.node.add(
            op_type=node.proto.op_type,
            input=without_last_absent(map(name, node.inputs)),
            output=map(name, node.outputs),
            attribute=node.proto.attribute,
        )
    for tensor in outputs:
        model.graph.output.add(name=name(tensor))
    return bytes(model.SerializeToString())


@lru_cache(maxsize=256)
def session_of(model: bytes) -> Any:
    import onnxruntime  # A model that needs no new node or value does not pay for the import.

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = _FATAL_ERRORS_ONLY
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


@lru_cache(maxsize=4096)
def _loads(model: bytes) -> bool:
    try:
        session_of.__wrapped__(model)
    # onnxruntime's errors share no base class.
    except Exception:
        return False
    return True


@cache
def _plainest_model(opset: int) -> bytes:
    model = _empty_model(opset)
    model.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, None))
    model.graph.node.append(NodeProto(op_type="Identity", input=["x"], output=["y"]))
    model.graph.output.add(name="y")
    return bytes(model.SerializeToString())


def _empty_model(opset: int) -> ModelProto:
    return ModelProto(ir_version=_IR_VERSION, opset_import=[helper.make_opsetid("", opset)])
