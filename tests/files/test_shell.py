import io
import json
import subprocess
import sys

import pytest

from onnx_conformance.cli import main
from onnx_conformance.files.shell import command_line, split_command, windows_word

WORDS = [
    "--case=a+b.c",
    "--case=[[]x]*",
    "--size=N=1,2",
    "--optimizer=cmd:'my tool' {input} {output}",
    '--optimizer=cmd:"my tool" {input} a&b',
    "--models=C:\\Jo Doe\\zwölf\\",
    "C:\\Program Files (x86)\\a;b",
    "%PATH% $PATH ^ | < > # @x",
    "",
]


def test_the_systems_shell_gives_each_word_back():
    show = "import json, sys; print(json.dumps(sys.argv[1:]))"
    line = command_line([sys.executable, "-c", show, *WORDS])
    assert json.loads(subprocess.check_output(line, shell=True)) == WORDS


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        ("--case=a+b", "--case=a+b"),
        ("--op=Add,Mul", '--op="Add,Mul"'),
        ("C:\\Jo Doe\\python.exe", 'C:"\\Jo Doe\\python.exe"'),
        ("a b\\", '"a b\\\\"'),
        ("$HOME", '"$"H"OME"'),
        ("--case=$(calc)`", '--case="?(calc)?"'),
    ],
)
def test_a_word_is_spelt_for_both_of_windows_shells(word, typed):
    assert windows_word(word) == typed


def test_either_kind_of_quotes_groups_a_commands_words():
    assert split_command("""a 'b c' --d="e f" #g""") == ["a", "b c", "--d=e f", "#g"]


def test_redirected_output_is_utf8_whatever_the_code_page(monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert main(["diff", "模型é.json", "b.json"]) == 2
    sys.stderr.flush()
    assert "模型é.json: no such file" in written.getvalue().decode()
