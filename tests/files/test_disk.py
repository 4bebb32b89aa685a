import json
import os
import stat
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onnx_conformance import UsageError, files
from onnx_conformance.files.disk import decode_text
from tests.systems import IS_WINDOWS, needs_links, not_on_windows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "a").write_bytes(f"one{line_end}zwölf{line_end}".encode(encoding))
    assert files.read_text(tmp_path / "a") == "one\nzwölf\n"


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_no_name_changes_how_its_file_is_read(name, encoding):
    text = json.dumps({"case": name}, ensure_ascii=False)
    assert decode_text(text.encode(encoding), "a") == text


def test_text_in_an_unknown_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "a").write_bytes("one\nzwölf\n".encode("cp1252"))
    with pytest.raises(UsageError, match="line 2 is not UTF-8"):
        files.read_text(tmp_path / "a")


def test_a_new_file_gets_its_folder_and_the_usual_permissions(tmp_path):
    files.write_atomically(tmp_path / "a/b/new", b"data")
    (tmp_path / "plain").write_bytes(b"")
    assert (tmp_path / "a/b/new").read_bytes() == b"data"
    assert (tmp_path / "a/b/new").stat().st_mode == (tmp_path / "plain").stat().st_mode


@not_on_windows("permission bits")
def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (tmp_path / "old").touch(mode=0o600)
    files.write_atomically(tmp_path / "old", b"data")
    assert stat.S_IMODE((tmp_path / "old").stat().st_mode) == 0o600


def test_a_write_waits_for_a_reader_that_holds_the_file(tmp_path):
    (path := tmp_path / "old").touch()
    threading.Timer(0.1, path.open().close).start()
    files.write_atomically(path, b"new")
    assert path.read_bytes() == b"new"


@needs_links
def test_writing_to_a_link_leaves_its_target_alone(tmp_path):
    (tmp_path / "blob").write_bytes(b"cached")
    (tmp_path / "link").symlink_to("blob")
    files.write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "blob").read_bytes() == b"cached"
    assert (tmp_path / "link").read_bytes() == b"new"


def test_an_interrupted_write_leaves_only_the_old_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "old").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        files.write_atomically(tmp_path / "old", b"new")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"old": b"old"}


@pytest.mark.parametrize("write", [files.check_writable, lambda p: files.write_atomically(p, b"")])
@pytest.mark.parametrize(
    ("name", "cause"), [("file/below", "is a file"), ("folder", "folder|directory")]
)
def test_an_impossible_path_is_refused(tmp_path, write, name, cause):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(UsageError, match=f"cannot write it: .*({cause})"):
        write(tmp_path / name)


@pytest.mark.parametrize("name", ["a?.json", "V:/a.json"] if IS_WINDOWS else ["x" * 300])
def test_a_name_that_the_system_forbids_is_refused_before_any_work(tmp_path, name):
    with pytest.raises(UsageError, match="cannot write it"):
        files.check_writable(tmp_path / name)


def test_plain_names_stay_and_similar_ones_differ():
    assert files.safe_name("test_case_01") == "test_case_01"
    names = ["a/b", "a_b", "a\\b", "A_b", "a b", "..", ".", "", "nul", "x" * 300, "x" * 301]
    names.append(files.safe_name("a/b"))
    assert len({files.safe_name(name).lower() for name in names}) == len(names)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text(st.characters() | st.sampled_from("./\\-\0")))
def test_any_text_gives_one_harmless_component(text):
    name = files.safe_name(text)
    assert Path(name).parts == (name,)
    assert name[0] not in ".-"
    assert "\\" not in name
    assert len(os.fsencode(name)) <= 100
