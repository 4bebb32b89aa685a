"""Finds by trial which values and sizes of a node's operands are free."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto, NodeProto, TypeProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from generators.seeds.operators.specimens import POSITIVE
from onnx_conformance.cases.roles import has_role
from onnx_conformance.protos.declarations import innermost
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.names import rename_tensors
from onnx_conformance.protos.schemas import find_schema

Feed = dict[str, Any]
Place = tuple[str, int]
_SUBSETS = 130
_LARGEST_ARGUMENT = 48


def session_of(model: ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class Probe:
    """A model of one node, and values on which it runs. Raises whatever onnxruntime does if not."""

    def __init__(self, model: ModelProto, feed: Feed) -> None:
        self._model, self._feed = model, feed
        self._node: NodeProto = model.graph.node[0]
        version = next(it.version for it in model.opset_import if it.domain == self._node.domain)
        self._schema: Any = find_schema(self._node.op_type, version, self._node.domain)
        for it in (*model.graph.input, *model.graph.output):
            innermost(it.type).tensor_type.ClearField("shape")
        self._session = session_of(model)
        self._results = self._session.run(None, feed)
        # numpy refuses shapes that do not fit, where a kernel may read past an array's end.
        self._has_reference = self._reference_runs(feed)

    def specimen(self) -> ModelProto | None:
        graph, feed = self._model.graph, self._feed
        if any(isinstance(it, np.ndarray) and not it.size for it in self._results):
            return None
        tensors = [it.name for it in graph.input if it.type.HasField("tensor_type")]
        free = [name for name in tensors if self._is_free(name)]
        symbols = dict(self._symbols(free))
        names = {it.name: f"y{at}" for at, it in enumerate(graph.output)}
        for declared in graph.input:
            name, value = declared.name, feed[declared.name]
            at = list(self._node.input).index(name)
            names[name] = f"x{at}"
            if name in free:
                dims = [symbols.get((name, axis), size) for axis, size in enumerate(value.shape)]
                _set_shape(declared.type, dims)
                is_parameter = at > 0 and value.dtype.kind == "f" and not self._is_like_first(at)
                is_variance = "var" in self._formal(at).name or "scale" in self._formal(at).name
                if value.dtype.kind == "f" and value.min() > 0 and (is_parameter or is_variance):
                    names[name] = f"{POSITIVE}{at}"
            elif name in tensors:
                if value.size > _LARGEST_ARGUMENT:
                    return None
                names[name] = self._formal(at).name
                graph.initializer.append(numpy_helper.from_array(value, name))
            elif value is not None and len(value) and not isinstance(value, dict):
                _set_shape(declared.type, np.shape(value[0] if isinstance(value, list) else value))
        for declared, result in zip(graph.output, self._results, strict=True):
            if declared.type.HasField("tensor_type"):
                _set_shape(declared.type, [None] * result.ndim)
        remove_named(graph.input, set(tensors) - set(free))
        rename_tensors(graph, names)
        graph.name = "g"
        self._node.ClearField("name")
        imports, version = self._model.opset_import, self._model.ir_version
        return ModelProto(ir_version=version, opset_import=imports, graph=graph)

    def _formal(self, at: int) -> Any:
        return self._schema.inputs[min(at, len(self._schema.inputs) - 1)]

    def _is_like_first(self, at: int) -> bool:
        is_elementwise = "multidirectional" in self._schema.doc
        return bool(is_elementwise or self._formal(at).type_str == self._formal(0).type_str)

    def _is_free(self, name: str) -> bool:
        value, at = self._feed[name], list(self._node.input).index(name)
        if at and has_role(self._node.op_type, self._formal(at).name):
            return False
        if value.dtype.kind in "OU" or "multidirectional" in self._schema.doc:
            return True
        if value.dtype.kind == "i" and value.itemsize > 1 and not self._is_like_first(at):
            return False
        other = (np.arange(value.size) % 3 + 2).reshape(value.shape).astype(value.dtype)
        if np.array_equal(other, value):
            other = other + 1
        results = self._run(self._feed | {name: np.asarray(other)})
        if results is None:
            return False
        shapes = [[getattr(it, "shape", None) for it in run] for run in (results, self._results)]
        # The result of NonZero has another shape for other values, and yet any will do.
        return shapes[0] == shapes[1] or (at == 0 and value.dtype != np.int64 and value.ndim > 0)

    def _symbols(self, free: list[str]) -> Iterator[tuple[Place, str]]:
        """Sizes that can change together, and not apart, share a symbol."""
        left = [(name, axis) for name in free for axis in range(self._feed[name].ndim)]
        letters = iter("abcdefghijklmnopqrstuvwxyz")
        while left:
            first = left.pop(0)
            size = self._feed[first[0]].shape[first[1]]
            alike = [it for it in left if self._feed[it[0]].shape[it[1]] == size]
            subsets = (it for count in range(len(alike) + 1) for it in combinations(alike, count))
            for others in islice(subsets, _SUBSETS):
                if self._run(self._resized([first, *others], 3 if size != 3 else 4)) is not None:
                    letter = next(letters)
                    yield from ((it, letter) for it in (first, *others))
                    left = [it for it in left if it not in others]
                    break

    def _resized(self, places: list[Place], size: int) -> Feed:
        feed = dict(self._feed)
        for name, axis in places:
            feed[name] = feed[name].take(np.arange(size), axis, mode="wrap")
        return feed

    def _run(self, feed: Feed) -> Any:
        if self._has_reference and not self._reference_runs(feed):
            return None
        try:
            return self._session.run(None, feed)
        except Exception:  # onnxruntime's errors have no common class.
            return None

    def _reference_runs(self, feed: Feed) -> bool:
        try:
            ReferenceEvaluator(self._model).run(None, feed)
        except Exception:
            return False
        return True


def _set_shape(kind: TypeProto, dims: Any) -> None:
    tensor = innermost(kind)
    tensor.CopyFrom(helper.make_tensor_type_proto(tensor.tensor_type.elem_type, dims))
