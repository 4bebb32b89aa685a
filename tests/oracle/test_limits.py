"""Heavy weights, and checks that run out of memory or time."""

import subprocess
import sys
from copy import deepcopy

import numpy as np
import onnx
import psutil
import pytest
from onnx import helper, numpy_helper

from onnx_conformance import compare, files, optimize
from onnx_conformance.optimizing import StepLeftOut
from onnx_conformance.oracle import supervisor
from onnx_conformance.process.child import ChildDied
from tests.oracle.building import model, weights

WIDE = weights(1500, 1500).astype(np.float32)
HEAD = "(float[2,1500] x) => (float[2,1500] y)"
# After a first check has started the child, it leaves one process only so many more megabytes.
CAPPED = """
import os, re, resource, sys
from onnx_conformance import cli, compare
from onnx_conformance.oracle import supervisor
for capped in ("child", "parent"):
    for room in (4, 24):
        compare(sys.argv[1], sys.argv[1])
        pid = supervisor._child._process._popen.pid if capped == "child" else os.getpid()
        used = int(re.search(r"VmSize:\\s*(\\d+)", open(f"/proc/{pid}/status").read())[1])
        resource.prlimit(pid, resource.RLIMIT_AS, (used * 1024 + room * 2**20, -1))
        print(cli.main(["compare", *sys.argv[2:]]))
        if capped == "parent" or supervisor._child.running:
            resource.prlimit(pid, resource.RLIMIT_AS, (-1, -1))
"""


def heavy(factor=1.0):
    return model(f"{HEAD} {{ t = MatMul(x, w) y = Mul(t, k) }}", w=WIDE, k=0.3 * factor)


def as_constant_in_a_branch():
    branch = "b () => (float[2,1500] r) { w = Constant<value = float {0}>() r = MatMul(x, w) }"
    arms = f"then_branch = {branch}, else_branch = e () => (s) {{ s = Neg(x) }}"
    proto = model(f"{HEAD} {{ y = If(c) <{arms}> }}", c=True)
    constant = proto.graph.node[0].attribute[0].g.node[0]
    constant.attribute[0].t.CopyFrom(numpy_helper.from_array(WIDE * np.float32(0.3)))
    return proto


def as_float_data():
    proto = model(f"{HEAD} {{ y = MatMul(x, w) }}")
    values = (WIDE * np.float32(0.3)).ravel()
    proto.graph.initializer.append(helper.make_tensor("w", 1, WIDE.shape, values))
    return proto


@pytest.mark.parametrize("folded", [as_constant_in_a_branch, as_float_data])
def test_heavy_weights_are_judged_from_a_temporary_file(folded):
    after = folded()
    untouched = deepcopy(after)
    with files.WeightStash() as stash:
        assert stash.lighten(after).ByteSize() < 1000
    assert compare(heavy(), after) == "equal"
    assert compare(heavy(1.001), after) == "values"
    assert after == untouched
    if sys.platform == "linux":  # Windows could not have removed a file that is still mapped.
        maps = psutil.Process(supervisor._child._process._pid).memory_maps()
        assert [it.path for it in maps if "weights.data" in it.path] == []


def test_equal_weights_are_stored_once_and_removed_afterwards():
    with files.WeightStash() as stash:
        first, second = (stash.lighten(heavy(it)).graph.initializer[0] for it in (1, 2))
        file = files.external.extent_of(first).file
        assert (first == second, file.stat().st_size) == (True, WIDE.nbytes)
    assert not file.exists()


def test_a_heavy_tensor_that_is_cut_short_is_still_invalid():
    after = heavy()
    after.graph.initializer[0].raw_data = WIDE.tobytes()[:-4]
    assert compare(heavy(), after) == "invalid"


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit is Linux's")
def test_a_lack_of_memory_is_undecided_in_either_process(tmp_path):
    paths = [tmp_path / f"{name}.onnx" for name in ("light", "before", "after")]
    light = model("(float[2] x) => (float[2] y) { y = Neg(x) }")
    for proto, path in zip((light, heavy(), as_float_data()), paths, strict=True):
        onnx.save(proto, path)
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert (run.stderr, lines[:2]) == ("", lines[4:6])
    assert lines[:2] == ["undecided: there is not enough memory to compare the models", "3"]
    assert set(lines[1::2]) <= {"0", "3"}


def test_a_result_that_asks_for_more_memory_than_there_is_is_not_a_fault():
    head = "(float[1] x) => (float[1] y)"
    after = model(f"{head} {{ e = Expand(x, n) y = ReduceMax(e) }}", n=[2**46])
    verdict = compare(model(f"{head} {{ y = Identity(x) }}"), after)
    assert (verdict, "not enough memory" in verdict.detail) == ("undecided", True)


def test_an_optimizer_that_runs_out_of_memory_is_not_at_fault():
    def greedy(_):
        raise MemoryError

    with pytest.warns(StepLeftOut, match="undecided: there is not enough memory"):
        optimize(model("(float[1] x) => (float[1] y) { y = Neg(x) }"), optimizers=[greedy])


def test_a_killed_child_blames_no_model(monkeypatch):
    def killed(*_):
        raise ChildDied(-9, "\noracle step: run 1 candidate\n")

    monkeypatch.setattr(supervisor._child, "call", killed)
    same = model("(float[1] x) => (float[1] y) { y = Neg(x) }")
    verdict = compare(same, same)
    assert (verdict, "lack of memory" in verdict.detail) == ("undecided", True)


def test_past_the_time_limit_nothing_is_equal_or_verified():
    body = "b (int64 i, bool c, float[1] v) => (bool d, float[1] w) { d = Identity(c) w = Sin(v) }"
    slow = model(f"(float[1] x) => (float[1] y) {{ y = Loop(n, , x) <body = {body}> }}", n=10**8)
    verdict = compare(slow, slow, time_limit=0.2)
    assert verdict.message == "undecided: the time limit of 0.2 s ran out before the check ended"
    quick = model("(float[1] x) => (float[1] y) { t = Identity(x) y = Neg(t) }")
    with pytest.warns(StepLeftOut, match="time limit"):
        assert optimize(quick, time_limit=1e-9) == quick
    assert compare(quick, quick, time_limit=60) == "equal"
