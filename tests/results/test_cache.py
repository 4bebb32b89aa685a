import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from onnx_conformance import registry
from onnx_conformance.cases import Case, model
from onnx_conformance.cases.catalogue import torch_modules_of
from onnx_conformance.cases.pins import Pins
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.results.cache import VerdictCache
from onnx_conformance.results.judgement import judge

CASE = Case("c", model("(float[N,3] x) => (y) { t = Mul(x, c)  y = Relu(t) }", c=2.0))


def scaling(factor):
    def run(result):
        result.graph.initializer[0].raw_data = np.float32(2 * factor).tobytes()
        result.doc_string = "optimized"
        return result

    return open_optimizer(run)


def verdict_of(factor, cache, rules=Rules()):
    return judge(scaling(factor), "own", CASE, rules, cache=cache).verdict


@pytest.fixture
def cache(tmp_path):
    with closing(VerdictCache(tmp_path)) as opened:
        yield opened


@pytest.mark.parametrize("factor", [1, 1.01])
def test_a_hit_is_the_verdict_itself(cache, factor):
    fresh, _ = verdict_of(factor, VerdictCache()), verdict_of(factor, cache)
    misses = cache.misses
    kept = verdict_of(factor, cache)
    assert cache.misses == misses and cache.hits
    assert (kept, repr(vars(kept))) == (fresh, repr(vars(fresh)))


def test_a_regression_or_another_setting_is_judged_afresh(cache):
    assert verdict_of(1, cache) == "equal"
    assert verdict_of(1.01, cache, Rules(rtol=0.1)) == "equal"
    assert verdict_of(1.01, cache) == "values"


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE Cache SET value = (SELECT value FROM Cache WHERE rowid = 1)",
        "UPDATE Cache SET value = substr(value, 1, 30)",
        "UPDATE Cache SET value = 7",
        # A pickle of os.abort().
        "UPDATE Cache SET mode = 4, value = x'636f730a61626f72740a2874522e'",
        None,
    ],
)
def test_a_damaged_or_foreign_entry_is_a_miss(cache, tmp_path, damage):
    assert [verdict_of(1, cache), verdict_of(1.01, cache)] == ["equal", "values"]
    cache.close()
    if damage is None:
        (tmp_path / "verdicts" / "cache.db").write_bytes(b"not a database" * 100)
    else:
        with closing(
            sqlite3.connect(tmp_path / "verdicts" / "cache.db", isolation_level=None)
        ) as file:
            file.execute(damage)
    cache = VerdictCache(tmp_path)
    assert verdict_of(1.01, cache) == "values" and not cache.hits
    assert verdict_of(1.01, cache) == "values" and cache.hits
    cache.close()


def test_a_folder_that_cannot_be_made_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert verdict_of(1.01, VerdictCache(tmp_path / "file" / "cache")) == "values"


def test_it_is_bounded_and_shared(tmp_path):
    def fill(first):
        with closing(VerdictCache(tmp_path, most_bytes=3000)) as cache:
            return {verdict_of(2 + first + step / 10, cache) for step in range(10)}

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fill, range(2))) == [{"values"}] * 2
    with closing(sqlite3.connect(tmp_path / "verdicts" / "cache.db")) as file:
        [(count,)] = file.execute("SELECT COUNT(*) FROM Cache")
    assert count < 20


def test_a_pinned_export_is_made_once_and_keeps_its_name(cache, monkeypatch):
    pytest.importorskip("torch")
    module = torch_modules_of("fuse_gemm_gemm")[0]
    names = [it.name for it in Pins("fuse_gemm_gemm", module)]
    assert [it.name for it in Pins("fuse_gemm_gemm", module, cache.exported)] == names != []
    monkeypatch.delattr(registry.test_cases_module(), "vary")
    assert [it.name for it in Pins("fuse_gemm_gemm", module, cache.exported)] == names
