import re
from dataclasses import replace

from tests.gate.samples import GEMM_FAULT
from tests.reports.samples import TWO_VERSIONS, many_faults, markup_everywhere, report

GITHUB_LIMIT = 65_536


def test_two_versions_are_two_columns(tmp_path):
    lines = report(tmp_path, "page.md", TWO_VERSIONS).splitlines()
    assert "| `slim 2.0` | 4 | 3 | 0 | 1 | 1 |" in lines
    assert "| transform | `slim 1.0` | `slim 2.0` |" in lines
    assert "| `fuse_gemm_gemm` | 0/1 | 1/1, **1 fault** |" in lines
    assert "| `fuse_pad` | –, **1 fault** | –, 1 undecided |" in lines
    assert "| `split_conv` | not run | 1/1 |" in lines


def test_a_long_report_is_cut_fairly_and_says_so(tmp_path):
    faults = many_faults(2000, causes=200)
    text = report(tmp_path, "page.md", [("a", "1", faults), ("b", "1", faults)])
    shown = re.findall(
        r"^#### \d+\. \w+ (\w+) from `pass\d+`: 10 cases \(`(\w) 1`\)", text, re.MULTILINE
    )
    assert len(text.encode()) <= 60_000
    assert shown[:4] == [("values", "a"), ("values", "b"), ("crash", "a"), ("crash", "b")]
    assert f"{400 - len(shown)} more findings did not fit" in text


def test_huge_names_and_messages_stay_under_the_limit(tmp_path):
    huge = replace(GEMM_FAULT, detail="模" * 1000 + "\n<" * 100)
    faults = [replace(huge, transform=f"{n}" + "|" * 500) for n in range(200)]
    text = report(tmp_path, "page.md", [("*" * 9000, "1", faults)])
    assert len(text.encode()) < GITHUB_LIMIT
    assert "more transforms did not fit" in text
    assert f"again: {GEMM_FAULT.command}" in text


def test_names_cannot_add_cells_rows_or_markup(tmp_path):
    text = report(tmp_path, "page.md", markup_everywhere())
    assert text.count("</pre>") == 1
    outside = re.sub(r"<pre>.*</pre>", "", text, flags=re.DOTALL)
    rows = [line for line in outside.splitlines() if "|" in line]
    assert [row.count("|") for row in rows] == [7, 7, 7, 3, 3, 3]
    assert not any(part in outside for part in ("`", "[b]", "*d*", "@e", "# f"))
