"""Blocks give their cases and draws, and the families built from them give models that run."""

from random import Random

import onnx
import pytest

from onnx_conformance.cases.catalogue import cases_of, draw_seed, seed_families
from onnx_conformance.generators.seeds._parts.blocks import SeedFamily, block
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.protos.walk import operator_counts


@block(13, 18)
def pool(g):
    x = g.input((g.symbol("batch", 2), 3))
    if g.strays("gelu"):
        x = g.op("Gelu", x)
    g.op("ReduceMax", x, axes=g.choice("axes", [-1], [0, 1], rare=[[0]]))


def models_of(*blocks):
    return {case.name: case.model() for case in SeedFamily(*blocks).cases}


def test_each_option_is_a_case_one_step_from_the_plain_form():
    assert list(models_of(pool)) == [
        "pool",
        "pool_axes_0_1",
        "pool_gelu",
        "pool_opset_18",
        "pool_outputs_everywhere",
        "pool_outputs_last",
        "pool_symbolic",
    ]


def test_a_form_keeps_its_answers_and_varies_only_what_it_names():
    models = models_of(pool.form("activated", "axes", gelu=True))
    assert list(models) == ["pool_activated", "pool_activated_axes_0_1"]
    assert all(operator_counts(model)["Gelu"] == 1 for model in models.values())


def test_a_neighbour_that_is_also_a_form_goes_by_the_forms_name():
    names = models_of(pool, pool.form("activated", gelu=True))
    assert "pool_activated" in names and "pool_gelu" not in names


def test_a_newer_operator_raises_the_opset_of_the_whole_model():
    model = models_of(pool)["pool_gelu"]
    assert model.opset_import[0].version == 20
    onnx.checker.check_model(model, full_check=True)


def test_draws_reach_rare_options_and_repeat_from_their_seed():
    def drawn():
        random = Random(0)
        return [pool.form("old", opset=13, gelu=False).draw(random) for _ in range(40)]

    models = drawn()
    axes = {tuple(model.graph.node[0].attribute[0].ints) for model in models}
    assert axes == {(-1,), (0, 1), (0,)}
    assert models == drawn()


FAMILIES = [it for it in seed_families() if it not in ("mutants", "operators")]


@pytest.mark.parametrize("family", FAMILIES)
def test_case_names_are_distinct_and_fit_k_expressions(family):
    names = [case.name for case in cases_of(family)]
    assert len(set(names)) == len(names)
    assert all(name.isidentifier() for name in names)


@pytest.mark.parametrize("family", FAMILIES)
def test_most_draws_run(family):
    random = Random(0)
    reasons = [why_unrunnable(draw_seed(family, random)) for _ in range(20)]
    assert reasons.count(None) >= 16, reasons
