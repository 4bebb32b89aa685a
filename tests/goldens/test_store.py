from concurrent.futures import ThreadPoolExecutor

import pytest

from onnx_conformance.errors import UsageError
from onnx_conformance.goldens import GoldenStore
from tests.goldens.models import holding, nudged, weights
from tests.systems import needs_links

KEY = "fuse_gemm/fuse_gemm_gemm/test_case_01"
MODEL = holding(weights(4))
OTHER = holding(weights(4), "Sub")


@pytest.fixture
def store(tmp_path):
    return GoldenStore(tmp_path / "golden")


def test_a_golden_is_added_checked_and_changed(store):
    assert "no such golden; --update-golden" in store.check(KEY, MODEL)
    assert store.update(KEY, MODEL) == "added"
    assert store.check(KEY, MODEL) is None
    assert "+  t = Sub(x, w)" in store.check(KEY, OTHER)
    assert store.update(KEY, OTHER) == "changed"
    assert store.check(KEY, OTHER) is None
    assert store.path(KEY) == store.folder / f"{KEY}.onnxtxt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_golden_that_still_matches_keeps_its_bytes(store, encoding):
    store.update(KEY, MODEL)
    resaved = store.path(KEY).read_text().replace("\n", "\r\n").encode(encoding)
    store.path(KEY).write_bytes(resaved)
    assert store.update(KEY, holding(nudged(weights(4)))) == "unchanged"
    assert store.path(KEY).read_bytes() == resaved


@pytest.mark.parametrize("damage", [b"", b"\x80\x81\x00", b"g (float x) =>"])
def test_a_damaged_golden_is_named_and_can_be_stored_again(store, damage):
    store.update(KEY, MODEL)
    store.path(KEY).write_bytes(damage)
    assert store.check(KEY, MODEL).count(str(store.path(KEY))) == 1
    assert store.update(KEY, MODEL) == "changed"
    assert store.check(KEY, MODEL) is None


def test_a_newer_format_is_neither_read_replaced_nor_removed(store):
    store.update(KEY, MODEL)
    newer = store.path(KEY).read_text().replace("format 1", "format 2")
    store.path(KEY).write_text(newer)
    assert store.check(KEY, MODEL).endswith("upgrade onnx-conformance")
    with pytest.raises(UsageError, match=r"test_case_01\.onnxtxt: it has format 2"):
        store.update(KEY, OTHER)
    assert store.remove_orphans([]) == []
    assert store.path(KEY).read_text() == newer


def test_orphans_go_with_the_folders_that_they_leave_empty(store):
    assert store.remove_orphans([]) == []
    for key in (KEY, "gone/gone/case", "fuse_gemm/fuse_gemm_gemm/old"):
        store.update(key, MODEL)
    assert store.remove_orphans([KEY, "never/stored"]) == [
        "fuse_gemm/fuse_gemm_gemm/old",
        "gone/gone/case",
    ]
    assert list(store.folder.iterdir()) == [store.folder / "fuse_gemm"]
    assert store.check(KEY, MODEL) is None


@needs_links
def test_only_this_stores_goldens_can_be_orphans(store, tmp_path):
    outside, nested = GoldenStore(tmp_path / "outside"), GoldenStore(store.folder / "onnxslim")
    outside.update(KEY, MODEL)
    nested.update(KEY, MODEL)
    (store.folder / "link").symlink_to(outside.folder)
    (store.folder / "link.onnxtxt").symlink_to(outside.path(KEY))
    (store.folder / "mine.onnxtxt").write_text("g (float x) => (float y) { y = Relu(x) }")
    (store.folder / "binary.onnxtxt").write_bytes(b"\x80\x81")
    (store.folder / "notes.txt").write_text(outside.path(KEY).read_text())
    before = set(tmp_path.rglob("*"))
    assert store.remove_orphans([]) == []
    assert set(tmp_path.rglob("*")) == before


def test_odd_keys_stay_inside_the_folder_and_apart(store, tmp_path):
    keys = ["../up", "/absolute", "user_models/a b", "user_models/a_b", "user_models/A_B.v1"]
    assert [store.update(key, MODEL) for key in keys] == ["added"] * len(keys)
    assert list(tmp_path.iterdir()) == [store.folder]
    assert store.remove_orphans(keys) == []


def test_writers_can_share_a_folder_and_a_key(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda turn: store.update(KEY, (MODEL, OTHER)[turn % 2]), range(40)))
    assert None in (store.check(KEY, MODEL), store.check(KEY, OTHER))
    assert list(store.path(KEY).parent.iterdir()) == [store.path(KEY)]


def test_a_folder_that_is_a_file_is_a_usage_error(store):
    store.folder.write_text("mine")
    with pytest.raises(UsageError, match="golden"):
        store.update(KEY, MODEL)
    assert store.folder.read_text() == "mine"
