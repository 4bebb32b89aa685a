from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.goldens import GoldenStore
from tests.suite.running import TINY_SUITE, gemm_optimizer, run_gemm_tests, run_suite

SELECTED = ("-k", "golden and fuse_gemm_gemm and (second_has_alpha or oblong_weights)")
OPTIMIZER = gemm_optimizer("from_environment")


def stored(folder):
    return {path.stem: path.read_bytes() for path in folder.rglob("*.onnxtxt")}


def test_a_users_goldens_from_update_to_mismatch(tmp_path, monkeypatch):
    def run(flaw, *arguments):
        monkeypatch.setenv("GEMM_FLAW", flaw)
        return run_gemm_tests(
            tmp_path, *SELECTED, OPTIMIZER, "--in-process", f"--golden-dir={tmp_path}", *arguments
        )

    unsound = run("second_alpha", "--update-golden")
    assert unsound.code == 1
    assert "second_has_alpha is not stored" in unsound.output
    assert set(stored(tmp_path)) == {"oblong_weights"}

    fixed = run("", "--update-golden", "-n", "2")
    assert "added: fuse_gemm/fuse_gemm_gemm/second_has_alpha" in fixed.output
    assert "1 added, 0 changed, 0 removed, 1 unchanged" in fixed.output

    before = stored(tmp_path)
    mismatch = run("does_nothing")
    assert mismatch.code == 1
    assert "\n+" in mismatch.output
    assert stored(tmp_path) == before


def test_another_optimizer_never_overwrites_the_references_goldens(tmp_path):
    run = run_gemm_tests(tmp_path, *SELECTED, OPTIMIZER, "--update-golden")
    assert run.code == 4
    assert "--golden-dir" in run.output


def test_only_a_whole_run_removes_orphans(tmp_path):
    (tmp_path / "one_case.py").write_text(TINY_SUITE.format("fuse_gemm_gemm-oblong_weights"))
    store = GoldenStore(tmp_path / "golden")
    model = cases_of("fuse_gemm_gemm")[0].model()
    kept = ["fuse_gemm/fuse_gemm_gemm/square_weights", "user_models/mine"]
    for key in (*kept, "fuse_gemm/fuse_gemm_gemm/renamed"):
        store.update(key, model)

    def update(*arguments):
        words = ("-p", "one_case", "--golden-dir=golden", "--update-golden", *arguments)
        return run_suite(
            tmp_path, *words, command=("onnx_conformance", "test"), cwd=tmp_path
        ).output

    assert "0 removed" in update("-k", "oblong")
    assert "removed: fuse_gemm/fuse_gemm_gemm/renamed" in update()
    assert all(store.path(key).exists() for key in kept)
