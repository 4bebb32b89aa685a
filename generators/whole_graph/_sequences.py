"""Sequences. Where their lengths and positions are constant, optimizers take them apart."""

from typing import Any

from onnx_conformance.cases import Case, model, weights

from ._folding import folds

ROWS = {"a": weights(3), "b": weights(3)}
PAIR = "s = SequenceConstruct(a, b)"
JOIN = "k = ConcatFromSequence<axis=0>(t)"

OF_CONSTANTS = [
    folds("sequence_at_the_end", f"{PAIR}  k = SequenceAt(s, c)", **ROWS, c=-1),
    folds("sequence_stacked", f"{PAIR}  k = ConcatFromSequence<axis=-1, new_axis=1>(s)", **ROWS),
    folds(
        "sequence_insert_before_the_last",
        f"{PAIR}  t = SequenceInsert(s, c, d)  {JOIN}",
        **ROWS,
        c=weights(3),
        d=-1,
    ),
    folds("sequence_erases_the_last", f"{PAIR}  t = SequenceErase(s)  {JOIN}", **ROWS),
    folds(
        "sequence_of_uneven_chunks",
        "s = SplitToSequence(a, b)  k = SequenceAt(s, b)",
        a=weights(5),
        b=2,
    ),
    folds(
        "sequence_of_rows",
        "s = SplitToSequence<keepdims=0>(a)  k = SequenceAt(s, b)",
        a=weights(3, 3),
        b=1,
    ),
]


def of_the_input(name: str, body: str, result: str, **constants: Any) -> Case:
    return Case(name, model(f"(float[2,6] x) => ({result} y) {{ {body} }}", **constants))


LAST_PART = "s = SplitToSequence<axis=1>(x, n)  y = SequenceAt(s, i)"
STACK = "y = ConcatFromSequence<axis=0, new_axis=1>(s)"

OF_RUN_TIME_TENSORS = [
    of_the_input("input_in_even_chunks", LAST_PART, "float[2,2]", n=2, i=-1),
    of_the_input("input_in_even_chunks_in_opset_13", LAST_PART, "float[2,2]", n=2, i=-1, opset=13),
    of_the_input("input_in_uneven_chunks", LAST_PART, "float[2,?]", n=4, i=-1),
    of_the_input(
        "input_in_listed_chunks_in_opset_12", LAST_PART, "float[2,?]", n=[2, 4], i=-1, opset=12
    ),
    of_the_input(
        "listed_chunks_ignore_keepdims",
        "s = SplitToSequence<keepdims=0>(x, n)  y = SequenceAt(s, i)",
        "float[1,6]",
        n=[1, 1],
        i=1,
    ),
    of_the_input(
        "input_stacked_on_itself", f"s = SequenceConstruct(x, x)  {STACK}", "float[2,2,6]"
    ),
    of_the_input(
        "input_stacked_in_opset_12",
        f"n = Neg(x)  s = SequenceConstruct(x, n)  {STACK}",
        "float[2,2,6]",
        opset=12,
    ),
    of_the_input(
        "input_joins_a_constant_sequence",
        f"c = SequenceConstruct(a)  s = SequenceInsert(c, x)  {STACK}",
        "float[2,2,6]",
        a=weights(2, 6),
    ),
]
