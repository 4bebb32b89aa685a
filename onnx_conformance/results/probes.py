"""Runs a faulty result on inputs of its own, and sums up how it errs. This runs in a child.

Baselines hold these numbers. So nothing here may change, or use the oracle's inputs, which do.

The error is a random projection of the result's outputs less that of the original's. Elements
that are right drop out of it, however this processor rounds them.
"""

import base64
import zlib
from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.random import RandomState  # Unlike Generator's, its stream is frozen.
from onnx import ModelProto, TensorProto, TypeProto, checker, helper, numpy_helper

from onnx_conformance import files
from onnx_conformance.oracle.alignment import aligned
from onnx_conformance.oracle.alignment.definitions import with_definitions
from onnx_conformance.oracle.execution.arrays import Array, is_float, leaves, rounding_unit
from onnx_conformance.oracle.execution.runtime import UNOPTIMIZED, RuntimeSession
from onnx_conformance.oracle.operators import is_random
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.settings import Feed, OptimizedSession, Request
from onnx_conformance.protos.declarations import dimensions, fed_inputs
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.inlining import inline_functions
from onnx_conformance.protos.walk import all_graphs, all_nodes, subgraphs
from onnx_conformance.results.fault import ANONYMOUS, TOLERANCE, Witness, anonymous, symptom_of
from onnx_conformance.runtimes.session import Served

_PROJECTIONS = 3
_SIZES = (3, 16, 64)  # For every open size, the first at which the original runs.
_DRAWS = ("normal", "positive", "wide", "special", "special again", "special once more")
_MOST_ELEMENTS = 2**24
_WITNESS_LENGTHS = (16, 256, 4096)
_UNITS_OF_ROUNDING = 16
_LOSSY_TOLERANCE = 0.05  # A few steps of 8 bits.
_LEAST_SCALE = 0.01  # Below this, an output may be rounding noise alone.
_NAN, _INFINITY = 7.3, 101.0  # asinh of any float32 is under 90.


def refusal_of(model: ModelProto, rules: Rules) -> str:
    """The symptom of a model that the checker or onnxruntime refuses; empty for any other."""
    if rules.op_definitions is not None:
        model = with_definitions(model, rules.op_definitions)
    model = anonymous(model)
    try:
        if not rules.allows("runtime-only"):
            checker.check_model(files.for_checker(model), full_check=True)
        _session(model, tuple(rules.custom_op_libraries))
    except Exception as error:  # The errors of onnx and onnxruntime share no base class.
        return symptom_of(str(error), ANONYMOUS)
    return ""


def errors_of(request: Request, seen_on: Feed | None, witness: Witness) -> dict[str, Any]:
    """The fields of a `Fault`. A `witness` that is given is used in place of `seen_on`."""
    pair = _Pair(aligned(request))
    fields: dict[str, Any] = {"tolerance": pair.tolerance} if pair.tolerance > TOLERANCE else {}
    for size in _SIZES:
        if error := pair.error_on(list(_seeded_feeds(pair.before, size))):
            fields["error"] = error
            break
    for candidate in [witness] if witness else _shortened(seen_on or {}):
        error = pair.error_on([{name: _unpacked(it) for name, it in candidate.items()}])
        if error and (pair.shows(error) or "witness" not in fields):
            fields |= {"witness": candidate, "witness_error": error}
        if pair.shows(error) or pair.shows(fields.get("error", ())):
            break
    return fields


class _Pair:
    def __init__(self, request: Request) -> None:
        assert request.after is not None
        self.before, settings = request.before, request.settings
        models, libraries = (request.before, request.after), tuple(settings.custom_op_libraries)
        self._original = _session(self.before, libraries)
        served = self.before if settings.session else request.after
        self._candidate = (
            Served(settings.runtime, request.after)
            if settings.runtime
            else _session(served, libraries, settings.session or UNOPTIMIZED)
        )
        self._random_outputs = set().union(*map(_random_outputs, models))
        coarsest = max(map(rounding_unit, _element_types(self.before)), default=0)
        self.tolerance = max(
            _LOSSY_TOLERANCE if settings.lossy else TOLERANCE,
            min(_UNITS_OF_ROUNDING * coarsest, _LOSSY_TOLERANCE),
        )

    def shows(self, error: tuple[float, ...]) -> bool:
        return any(abs(it) > self.tolerance for it in error)

    def error_on(self, feeds: list[Feed]) -> tuple[float, ...]:
        """Empty where the original takes none of them."""
        terms = []
        for number, feed in enumerate(feeds):
            try:
                expected = self._original.run(feed)
            except Exception:
                continue
            try:
                actual = self._candidate.run(feed)
            except Exception:
                terms.append(_random(f"{number} fails").standard_normal(_PROJECTIONS))
                continue
            for output, right, got in zip(self.before.graph.output, expected, actual, strict=True):
                if output.name in self._random_outputs:
                    continue
                label, scale = f"{number} {output.name}", _scale(right)
                terms.append(_projected(got, label, scale) - _projected(right, label, scale))
        return tuple(round(float(it), 6) + 0.0 for it in np.sum(terms, axis=0)) if terms else ()


def _session(
    model: ModelProto, libraries: tuple[str, ...], optimized: OptimizedSession = UNOPTIMIZED
) -> RuntimeSession:
    content, folder = files.for_runtime(model)
    return RuntimeSession(
        content, libraries, data_folder=folder, reuse_buffers=False, optimized=optimized
    )


def _random_outputs(model: ModelProto) -> set[str]:
    """Each system's generator gives other numbers."""
    index = GraphIndex(inline_functions(model).graph if model.functions else model.graph)
    sources = [
        name
        for node in index.nodes
        if any(map(is_random, (node, *(it for body in subgraphs(node) for it in all_nodes(body)))))
        for name in node.output
    ]
    return {
        *sources,
        *(name for at in index.descendants(sources) for name in index.nodes[at].output),
    }


def _element_types(model: ModelProto) -> Iterator[np.dtype[Any]]:
    for graph in all_graphs(model.graph):
        codes = [it.type.tensor_type.elem_type for it in (*graph.input, *graph.output)]
        codes += [it.data_type for it in graph.initializer]
        codes += [it.i for node in graph.node for it in node.attribute if it.name == "to"]
        yield from (helper.tensor_dtype_to_np_dtype(it) for it in codes if it)


def _random(label: str) -> RandomState:
    return RandomState(zlib.crc32(label.encode(errors="replace")))


def _scale(value: Any) -> float:
    """The median size of the elements, which one huge element does not move."""
    sizes = np.abs(np.concatenate([[], *(_numbers(leaf) for _, leaf in leaves(value))]))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return max(float(np.median(sizes)), _LEAST_SCALE) if sizes.size else 1.0


def _numbers(tensor: Array) -> Array:
    if tensor.dtype.kind in "OU":
        return np.array([zlib.crc32(str(it).encode()) for it in tensor.flat], np.float64)
    return tensor.ravel().astype(np.float64)


def _projected(value: Any, label: str, scale: float) -> Array:
    """Another shape or type gets other weights. asinh makes a large element's error relative."""
    total = np.zeros(_PROJECTIONS)
    for path, leaf in leaves(value):
        squashed = np.nan_to_num(
            np.arcsinh(_numbers(leaf) / scale), False, _NAN, _INFINITY, -_INFINITY
        )
        random = _random(f"{label}{path} {leaf.dtype.name} {leaf.shape}")
        weights = random.standard_normal((_PROJECTIONS, 1 + leaf.size))
        total += weights[:, 0] + weights[:, 1:] @ squashed / np.sqrt(max(leaf.size, 1))
    return total


def _seeded_feeds(model: ModelProto, size: int) -> Iterator[Feed]:
    special = _special_values(model)
    for draw in _DRAWS:
        yield {
            it.name: _seeded(it.type, size, draw, special, _random(f"{draw} {it.name}"))
            for it in fed_inputs(model.graph)
        }


def _special_values(model: ModelProto) -> Array:
    """Where a comparison or a bound changes its answer: the model's own scalars, and a few more."""
    values = [0.0, 1.0, -1.0, 0.5, 2.0]
    for graph in all_graphs(model.graph):
        attributes = [it for node in graph.node for it in node.attribute]
        values += [it.f for it in attributes]
        for tensor in (*graph.initializer, *(it.t for it in attributes if it.HasField("t"))):
            if prod(tensor.dims) == 1 and tensor.data_type != TensorProto.STRING:
                values.append(float(files.tensor_array(tensor).real.item()))
    return np.unique([it for it in values if abs(it) <= 1e4])


def _seeded(kind: TypeProto, size: int, draw: str, special: Array, random: RandomState) -> Any:
    """None for what cannot be made, which the original then refuses."""
    if kind.HasField("optional_type"):
        return _seeded(kind.optional_type.elem_type, size, draw, special, random)
    if kind.HasField("sequence_type"):
        return [_seeded(kind.sequence_type.elem_type, size, draw, special, random) for _ in "ab"]
    shape = [it if isinstance(it, int) else size for it in dimensions(kind) or []]
    if not kind.tensor_type.elem_type or prod(shape) > _MOST_ELEMENTS:
        return None
    dtype = helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type)
    normal = np.asarray(random.standard_normal(shape))
    values = {"normal": normal, "positive": np.abs(normal), "wide": 30 * normal}.get(draw)
    if values is None:
        values = np.asarray(random.choice(special, shape))
    if dtype.kind == "b":
        return np.asarray(normal > 0)
    if not is_float(dtype):  # Small, since it may be a size or a count of turns.
        values = np.asarray(np.clip(np.ceil(values), 0 if "uint" in dtype.name else -16, 16), int)
    return values.astype(str).astype(dtype) if dtype.hasobject else values.astype(dtype)


def _shortened(feed: Feed) -> Iterator[Witness]:
    """Ever more of its first values. Maps are not stored."""
    given = {name: it for name, it in feed.items() if it is not None}
    if given and all(isinstance(it, np.ndarray | list) for it in given.values()):
        for length in _WITNESS_LENGTHS:
            yield {name: _packed(it, length) for name, it in given.items()}


def _packed(value: Any, length: int) -> Any:
    if isinstance(value, list):
        return [_packed(it, length) for it in value]
    start = numpy_helper.from_array(value.ravel()[:length]).SerializeToString()
    return f"{'x'.join(map(str, value.shape))}:{base64.b64encode(start).decode()}"


def _unpacked(text: str | list[str]) -> Any:
    """The values are repeated to fill the shape."""
    if isinstance(text, list):
        return list(map(_unpacked, text))
    shape, _, start = text.partition(":")
    values = numpy_helper.to_array(TensorProto.FromString(base64.b64decode(start)))
    return np.resize(values, [int(it) for it in shape.split("x") if it])
