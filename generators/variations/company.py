"""A pattern beside a copy of itself, or of a part of itself, and before readers that are strict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.arguments import Arguments
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.mutations import Step, mutate, nodes, tensors
from onnx_conformance.cases.roles import draw_argument, drawable
from onnx_conformance.protos.declarations import dimensions, fed_inputs
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.names import rename_tensors, tensor_names
from onnx_conformance.protos.schemas import FIRST_IR_WITH_FUNCTIONS

from ._variants import Edit

# What may keep a reader from fusing, beside its arguments.
_STEPS = (
    nodes.toggle_optional_input,
    nodes.swap_operands,
    nodes.use_sibling,
    tensors.change_constant,
    tensors.broadcast_operand,
    tensors.feed_constant,
)
_TRIES = 4
_DOMAIN = "company"


def add_near_twin(draft: Draft) -> Iterator[Edit]:
    """What follows an inner tensor comes twice, and the copy differs in one thing."""
    for tensor, producer, reader in _edges(draft):
        steps = {it.__name__: it for it in _STEPS} | _other_arguments(draft, producer, reader)
        for what, step in steps.items():
            label = f"{producer.op_type}.{reader.op_type}.{what}"
            yield label, partial(_add_twins, draft, tensor, [step])


def add_near_twins(draft: Draft) -> Iterator[Edit]:
    """One copy for each argument of the reader, so that some may fuse and others may not."""
    for tensor, producer, reader in _edges(draft):
        steps = _other_arguments(draft, producer, reader).values()
        yield f"{producer.op_type}.{reader.op_type}", partial(_add_twins, draft, tensor, steps)


def _edges(draft: Draft) -> Iterator[tuple[str, NodeProto, NodeProto]]:
    """Each inner tensor, with its producer and its first reader."""
    index = GraphIndex(draft.graph)
    for node in draft.operators():
        for name in (it for it in node.output if it and index.readers[it]):
            yield name, node, index.nodes[index.readers[name][0]]


def _other_arguments(draft: Draft, producer: NodeProto, reader: NodeProto) -> dict[str, Step]:
    """For a tail that starts with the reader: any other value, and the producer's own."""

    def redraw(name: str, tail: Draft) -> None:
        arguments = Arguments.of(tail, tail.graph.node[0])
        arguments[name] = draw_argument(arguments, name)

    def repeat(name: str, tail: Draft) -> None:
        Arguments.of(tail, tail.graph.node[0])[name] = Arguments.of(draft, producer)[name]

    steps: dict[str, Step] = {}
    schema = draft.schema(reader)
    for name in drawable(schema) if schema else ():
        steps[name] = partial(redraw, name)
        if draft.schema(producer) and Arguments.of(draft, producer).is_given(name):
            steps[f"{name}.repeated"] = partial(repeat, name)
    return steps


def _add_twins(draft: Draft, tensor: str, steps: Iterable[Step]) -> None:
    tail = _tail(draft, [tensor])
    shared = {it.name: it for it in tail.graph.input}
    for step in steps:
        twin = mutate(tail, draft.random, {step: 1}, tries=_TRIES)
        if twin is not None and all(shared.get(it.name, it) == it for it in twin.graph.input):
            _attach(draft, twin, shared, is_first=draft.flag())


def share_operands(draft: Draft) -> Iterator[Edit]:
    """The pattern comes again on another input, and both take their operands from one place.

    The operands are as they were, or are computed: from constants, or at run time.
    """

    def add(source: str, compute: str) -> None:
        tail = _tail(draft, [source])
        shared = [it.name for it in (*tail.graph.input, *tail.graph.initializer)]
        shared.remove(source)
        if not shared:
            raise Rejected("there is no operand to share")
        _attach(draft, tail, shared)
        for constant in tail.graph.initializer if compute else ():
            if constant.name in {it.name for it in draft.graph.initializer}:
                _compute(draft, constant.name, is_fed=compute == "fed")

    for source in fed_inputs(draft.graph)[:2]:
        for compute in ("", "folded", "fed"):
            yield compute or "as_they_are", partial(add, source.name, compute)


def repeat_in_series(draft: Draft) -> Iterator[Edit]:
    """The pattern reads its own result, so that the end of one match is the start of the next."""

    def add(source: str, result: str) -> None:
        tail = _tail(draft, [source])
        shared = [it.name for it in (*tail.graph.input, *tail.graph.initializer)]
        remove_named(draft.graph.output, [result])
        _attach(draft, tail, shared, rewired={source: result})

    for source in fed_inputs(draft.graph)[:1]:
        for result in [it for it in draft.graph.output if it.type == source.type][:1]:
            yield "twice", partial(add, source.name, result.name)


def repeat_in_branches(draft: Draft) -> Iterator[Edit]:
    """The pattern before an If, in both of its branches, and after it: spelled out, or called."""

    def add(is_called: bool) -> None:
        graph = draft.graph
        sources = [it.name for it in fed_inputs(graph)]
        if is_called:
            _move_into_function(draft)
        pattern = _tail(draft, sources)
        operands = [it.name for it in (*pattern.graph.input, *pattern.graph.initializer)]

        # With one input for all, the copies would be common subexpressions.
        on_other = {sources[0]: draft.add_input(draft.type_of(sources[0]))}
        # Both branches may use one name for their own tensors, and exporters do.
        then = _renamed(draft, pattern, operands, {})
        otherwise = deepcopy(then)
        rename_tensors(then, on_other)
        then.name, otherwise.name = "then", "otherwise"
        results = [graph.output.add(name=draft.fresh_name("y"), type=it.type) for it in then.output]
        condition = draft.add_input(helper.make_tensor_type_proto(TensorProto.BOOL, []))
        names = [it.name for it in results]
        graph.node.append(
            helper.make_node("If", [condition], names, then_branch=then, else_branch=otherwise)
        )
        graph.MergeFrom(_renamed(draft, pattern, operands, on_other))

    if fed_inputs(draft.graph):
        yield "called", partial(add, is_called=True)
        yield "spelled_out", partial(add, is_called=False)


def add_strict_readers(draft: Draft) -> Iterator[Edit]:
    for op in ("Shape", "Concat"):
        yield op, partial(read_strictly, draft, op)


def read_strictly(draft: Draft, op: str) -> None:
    """A Concat fails on a result of another rank, and a Shape shows what a pass believes of it."""
    graph = draft.graph
    for output in graph.output:
        dims = dimensions(output.type) if output.type.HasField("tensor_type") else None
        if not dims:
            continue
        result = output.name
        output.name = draft.fresh_name("read")
        graph.value_info.add(name=result, type=output.type)
        if op == "Shape":
            graph.node.append(helper.make_node("Identity", [result], [output.name]))
            sizes = draft.fresh_name("sizes")
            graph.node.append(helper.make_node(op, [result], [sizes]))
            graph.output.append(
                helper.make_tensor_value_info(sizes, TensorProto.INT64, [len(dims)])
            )
            break
        is_static = all(isinstance(it, int) for it in dims)
        operands = [result, draft.add_input(output.type) if is_static else result]
        graph.node.append(helper.make_node(op, operands, [output.name], axis=len(dims) - 1))
        last = output.type.tensor_type.shape.dim[-1]
        last.CopyFrom(type(last)(dim_value=2 * last.dim_value or None))


def _tail(draft: Draft, sources: Sequence[str]) -> ModelProto:
    """What depends on these tensors, as a model with the constants that it reads."""
    index = GraphIndex(draft.graph)
    chosen = sorted(index.descendants(sources))
    made = {name for at in chosen for name in index.nodes[at].output}
    read = dict.fromkeys(name for at in chosen for name in index.reads[at] if name not in made)
    tail = ModelProto(
        ir_version=max(draft.model.ir_version, 4),
        opset_import=draft.model.opset_import,
        functions=draft.model.functions,
    )
    graph = tail.graph
    graph.name = draft.graph.name
    graph.node.extend(index.nodes[at] for at in chosen)
    for name in read:
        if name in index.constants:
            graph.initializer.append(index.constants[name])
            graph.initializer[-1].name = name
        else:
            graph.input.add(name=name, type=draft.type_of(name))
    graph.output.extend(it for it in draft.graph.output if it.name in made)
    graph.value_info.extend(it for it in draft.graph.value_info if it.name in made)
    if not graph.output or not all(it.type.WhichOneof("value") for it in graph.input):
        raise Rejected("nothing of a known type depends on them")
    return tail


def _renamed(
    draft: Draft, part: ModelProto, shared: Iterable[str], rewired: Mapping[str, str]
) -> GraphProto:
    """The part's graph under fresh names, without the inputs and constants that it shares."""
    graph = deepcopy(part.graph)
    graph.ClearField("name")
    kept = set(shared)
    for field in (graph.input, graph.initializer):
        remove_named(field, kept)
    for node in graph.node:
        node.ClearField("name")
    fresh = {name: draft.fresh_name(name) for name in sorted(tensor_names(graph) - kept)}
    rename_tensors(graph, fresh | dict(rewired))
    return graph


def _attach(
    draft: Draft,
    part: ModelProto,
    shared: Iterable[str],
    rewired: Mapping[str, str] | None = None,
    is_first: bool = False,
) -> None:
    """A pass may look only at a tensor's first reader, so the part can come before its twin."""
    graph, added = draft.graph, _renamed(draft, part, shared, rewired or {})
    if is_first:
        writers = GraphIndex(graph).producers
        needed = (writers.get(name, -1) for reads in GraphIndex(added).reads for name in reads)
        for at, node in enumerate(added.node, start=max(needed, default=-1) + 1):
            graph.node.insert(at, node)
        del added.node[:]
    graph.MergeFrom(added)


def _compute(draft: Draft, name: str, is_fed: bool) -> None:
    """The constant as the result of a node. At run time, any choice leaves it as it is."""
    values = draft.values(name)
    if is_fed and values.dtype not in (np.float32, np.int64):
        return
    for field in (draft.graph.initializer, draft.graph.input):
        remove_named(field, [name])
    if is_fed:
        choice = draft.add_input(helper.make_tensor_type_proto(TensorProto.BOOL, []))
        operands = [choice, draft.add_constant(values), draft.add_constant(values)]
        node = helper.make_node("Where", operands, [name])
    else:
        shape = np.array(values.shape, np.int64)
        operands = [draft.add_constant(values.ravel()), draft.add_constant(shape)]
        node = helper.make_node("Reshape", operands, [name])
    draft.graph.node.insert(0, node)


def _move_into_function(draft: Draft) -> None:
    """With its constants, so that inlining has names of the function's own to tell apart."""
    model, graph = draft.model, draft.graph
    if model.functions:
        raise Rejected("its functions are called already")
    constants: list[NodeProto] = [
        helper.make_node("Constant", [], [it.name], value=it) for it in graph.initializer
    ]
    inputs, outputs = [it.name for it in fed_inputs(graph)], [it.name for it in graph.output]
    body = [*constants, *graph.node]
    model.functions.append(
        helper.make_function(_DOMAIN, "Pattern", inputs, outputs, body, model.opset_import)
    )
    remove_named(graph.input, [it.name for it in graph.initializer])
    for field in ("node", "initializer", "value_info"):
        graph.ClearField(field)
    graph.node.append(helper.make_node("Pattern", inputs, outputs, domain=_DOMAIN))
    model.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
    model.ir_version = max(model.ir_version, FIRST_IR_WITH_FUNCTIONS)
