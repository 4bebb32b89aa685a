import itertools

import pytest

from onnx_conformance.reports.boxes import compared_boxes
from onnx_conformance.reports.layout import lay_out
from tests.gate.samples import sketch


def graph(nodes, inputs="float x", weight=2):
    return sketch(f"({inputs}) => (float y) <float w = {{{weight}}}> {{ {nodes} }}")


BODY = "a = Elu(x)  b = Mul(x, w)  y = Sub(a, b)"


@pytest.mark.parametrize(
    ("after", "gone", "new"),
    [
        (graph("q = Mul(x, w)  p = Elu(x)  y = Sub(p, q)"), [], []),
        (graph(BODY, weight=3), ["Mul"], ["Mul"]),
        (graph(BODY.replace("Elu", "Elu<alpha=2.0>")), ["Elu"], ["Elu"]),
        (graph(BODY.replace("a, b", "b, a")), ["Sub"], ["Sub"]),
        (graph("a = Elu(x)  y = Sub(a, x)"), ["Mul", "Sub"], ["Sub"]),
        (graph(f"{BODY}  twin = Elu(x)"), [], ["Elu"]),
        (graph(BODY, inputs="double x"), ["x"], ["x"]),
        (None, [], []),
    ],
    ids=["renamed", "weight", "attribute", "swapped", "removed", "twin", "retyped", "crash"],
)
def test_only_what_changed_is_marked(after, gone, new):
    sides = compared_boxes(graph(BODY), after)
    assert [[box.title for box in side if box.changed] for side in sides] == [gone, new]


def slots_of(nodes):
    return lay_out(compared_boxes(graph(nodes, "float x, float late"), None)[0])


def test_boxes_are_apart_and_edges_never_cross_a_row():
    slots = slots_of(f"{BODY.replace('y', 'c')}  d = Neg(c)  y = Sum(d, x, late, a)")
    for one, other in itertools.combinations(slots, 2):
        left, right = sorted((one, other), key=lambda slot: slot.x)
        assert one.row != other.row or left.x + left.width < right.x
    assert {slot.row - start.slot.row for slot in slots for start, _ in slot.edges} == {1}
    assert sum(len(slot.edges) for slot in slots if slot.box) == 10
    assert min(slot.x for slot in slots) > 0


def test_a_graph_with_a_cycle_and_a_missing_tensor_is_laid_out():
    slots = slots_of("a = Add(y, absent)  y = Neg(a)")
    rows = {slot.box.title: slot.row for slot in slots}
    assert rows["Add"] < rows["Neg"] < rows["y"]


def test_an_output_that_nothing_computes_is_drawn_last():
    rows = {slot.box.title: slot.row for slot in slots_of("a = Neg(x)  b = Abs(a)")}
    assert rows["y"] == rows["Abs"] > rows["x"]
