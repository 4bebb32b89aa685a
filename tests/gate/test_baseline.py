import json

import pytest

from onnx_conformance.errors import UsageError
from onnx_conformance.gate import Baseline, Header
from onnx_conformance.results import Result
from tests.gate.samples import FORMAT_1, GEMM_FAULT
from tests.systems import needs_links

STORED = (FORMAT_1 / "baseline.json").read_text(encoding="utf-8")
ENTRIES = [
    Result("user_models", "größe.onnx", "undecided"),
    Result("fuse_gemm_gemm", "test_case_01", "equal", "missed"),
    GEMM_FAULT,
    Result("fuse_gemm_gemm", "draw_0a1b2c3d", "equal", "applied"),
]


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "known.json"
    path.write_bytes(text.encode(encoding))
    return Baseline.read(path)


def with_entries(change):
    return json.dumps({"format": 1, "baseline": change(json.loads(STORED)["baseline"])})


def test_format_1_is_read():
    baseline = Baseline.read(FORMAT_1 / "baseline.json")
    assert baseline == Baseline(ENTRIES)
    assert baseline != Baseline(ENTRIES[1:])
    assert baseline.get(*GEMM_FAULT.key) == Result(*GEMM_FAULT.key, "values", "applied")


def test_it_is_written_sorted_a_case_a_line_and_without_evidence(tmp_path):
    path = tmp_path / "new" / "known.json"
    Baseline(ENTRIES).write(path)
    assert path.read_text(encoding="utf-8") == STORED


@needs_links
def test_an_empty_one_is_read_back_through_a_link(tmp_path):
    (tmp_path / "link.json").symlink_to("known.json")
    Baseline().write(tmp_path / "link.json")
    assert list(Baseline.read(tmp_path / "known.json")) == []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (STORED.replace("\n", "\r\n"), "utf-8-sig"),
        (STORED, "utf-16"),
        (json.dumps(json.loads(STORED), indent="\t", sort_keys=True), "ascii"),
        (with_entries(lambda entries: entries[::-1]), "ascii"),
        (with_entries(lambda entries: entries * 2), "ascii"),
        (with_entries(lambda entries: [{**e, "note": "reported"} for e in entries]), "ascii"),
    ],
    ids=["bom_crlf", "utf16", "reformatted", "reordered", "repeated", "annotated"],
)
def test_a_resaved_file_reads_the_same(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == Baseline(ENTRIES)


BAD = {
    r"merge markers \(line 2\)": STORED.replace("\n", "\n<<<<<<< HEAD\n", 1),
    "format 2, newer": '{"format": 2, "cases": {}}',
    '"format" must be the number 1': '{"baseline": []}',
    "is a results file, not a baseline": (FORMAT_1 / "results.json").read_text(encoding="utf-8"),
    "is not a baseline": '{"name": "some-package"}',
    'no "baseline" list': "[1, 2]",
    r"got `int` - at `\$.optimizer`": '{"format": 1, "optimizer": 3, "baseline": []}',
    "is empty": "\n",
    "not valid JSON.*line": STORED[:-20],
    "nested too deeply": "[" * 200_000,
    "draw_0a1b2c3d is listed twice": with_entries(lambda e: [*e, {**e[0], "verdict": "shape"}]),
    "'verdict' appears twice": STORED.replace('"verdict"', '"verdict": "crash", "verdict"'),
    r""""verdict" is 'wrong'.*baseline\[1\]""": STORED.replace("values", "wrong"),
    """"structure" is 'aplied'""": STORED.replace("applied", "aplied"),
    '"structure" is missing': STORED.replace("structure", "structur"),
    r"Expected `object`.*baseline\[0\]": with_entries(lambda _: [3]),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(UsageError, match=rf"known\.json: .*{cause}"):
        read(tmp_path, BAD[cause])


def test_an_update_keeps_what_did_not_run_unless_it_is_gone():
    kept, rerun, gone = (Result("a", case, "values") for case in ("kept", "rerun", "gone"))
    fresh = [Result("a", "rerun", "equal"), Result("a", "new", "equal")]
    assert Baseline([kept, rerun, gone]).updated(fresh, [gone]) == Baseline([kept, *fresh])


def test_it_remembers_its_optimizer_and_opset(tmp_path):
    Baseline(ENTRIES, Header("mine:run", 13)).write(tmp_path / "known.json")
    assert Baseline.read(tmp_path / "known.json").header == Header("mine:run", 13)


def test_an_update_keeps_what_people_have_added(tmp_path):
    document = json.loads(with_entries(lambda entries: [{**e, "note": "#12"} for e in entries]))
    baseline = read(tmp_path, json.dumps(document | {"owner": "us"}))
    baseline.updated([Result(*GEMM_FAULT.key, "equal")]).write(tmp_path / "known.json")
    written = json.loads((tmp_path / "known.json").read_text(encoding="utf-8"))
    assert [written["owner"], *(it["note"] for it in written["baseline"])] == ["us", *["#12"] * 4]
    assert "optimizer" not in written
