import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from onnx_conformance.process.child import Child, ChildDied, ChildTimedOut
from onnx_conformance.process.pipes import TAIL_BYTES
from tests.isolation.support import eventually, is_running
from tests.systems import not_on_windows

ECHO = Path(__file__).with_name("echo.py")
PID = "os.getpid()"
SLEEP = "[sys.executable, '-c', 'import time; time.sleep(600)']"
START_GRANDCHILD = f"Popen({SLEEP}).pid"
START_BARE = f"Popen({SLEEP}, env={{'SYSTEMROOT': os.getenv('SYSTEMROOT', '')}}).pid"
HANG_IN_NATIVE_CODE = "re.match('(a+)+b', 'a' * 99)"


@pytest.fixture
def child():
    child = Child(ECHO)
    yield child
    child.close()


def test_one_process_answers_until_it_is_closed(child):
    assert not child.running
    first = child.call(PID)
    assert child.call(PID) == first != os.getpid()
    child.close()
    assert not is_running(first)
    assert child.call(PID) != first


def test_big_values_arrive_whole(child):
    matrix = np.arange(1_000_000.0).reshape(1000, 1000)
    arrays = [matrix, matrix.T, matrix[::2], np.empty((0, 3))]
    data, echoed = child.call((b"x" * 3_000_000, arrays))
    assert data == b"x" * 3_000_000
    np.testing.assert_equal(echoed, arrays)
    assert echoed[0].flags.writeable


@pytest.mark.parametrize(
    ("code", "message", "output"),
    [
        ("print('last → words'), faulthandler._read_null()", "killed by SIGSEGV", "last → words\n"),
        ("os._exit(3)", "exited with code 3", ""),
        ("1 / 0", "exited with code 1", "ZeroDivisionError"),
        pytest.param(
            "os._exit(4) if os.fork() else time.sleep(600)",
            "exited with code 4",
            "",
            marks=not_on_windows("fork"),
        ),
    ],
)
def test_a_death_costs_one_call(child, code, message, output):
    child.call("print('an earlier call')")
    with pytest.raises(ChildDied, match=message) as death:
        child.call(code)
    assert output in death.value.output
    assert "an earlier call" not in death.value.output
    assert child.call(1) == 1


def test_a_death_between_calls_costs_none(child):
    psutil.Process(child.call(PID)).kill()
    assert eventually(lambda: not child.running)
    assert child.call(1) == 1


def test_a_flood_leaves_only_its_tail(child):
    assert child.call("os.write(1, b'x' * 9_000_000 + b'end')") == 9_000_003
    assert child.output == "x" * (TAIL_BYTES - 3) + "end"


def test_stdin_is_empty(child):
    assert child.call("sys.stdin.read()") == ""


@pytest.mark.parametrize("hang", [HANG_IN_NATIVE_CODE, "[print('x') for _ in iter(int, 1)]"])
def test_a_timeout_kills_all_that_the_child_started(child, hang):
    pids = child.call(PID), child.call(START_GRANDCHILD)
    with pytest.raises(ChildTimedOut):
        child.call(hang, timeout=0.05)
    assert eventually(lambda: not any(map(is_running, pids)))
    assert child.call(1) == 1


def test_neither_an_orphan_nor_an_empty_environment_escapes(child):
    bare = child.call(START_BARE)
    launcher = f"import subprocess, sys; print(subprocess.Popen({SLEEP}).pid)"
    child.call(f"Popen([sys.executable, '-c', {launcher!r}]).wait()")
    pids = bare, int(child.output)
    assert all(map(is_running, pids))
    child.close()
    assert eventually(lambda: not any(map(is_running, pids)))


@not_on_windows("process groups")
def test_an_empty_environment_does_not_escape_a_child_that_dies(child):
    bare = child.call(START_BARE)
    with pytest.raises(ChildDied):
        child.call("os._exit(1)")
    assert eventually(lambda: not is_running(bare))


def test_a_step_hangs_by_processor_time_and_not_by_waiting(child):
    assert child.call("announce(1, 0.1), time.sleep(0.6), 'awake'")[-1] == "awake"
    with pytest.raises(ChildTimedOut) as hang:
        child.call(f"announce(2, 0.1), {HANG_IN_NATIVE_CODE}", timeout=60)
    assert (hang.value.step, hang.value.seconds) == (2, 0.1)


def test_a_death_names_a_step_of_its_own_call_only(child):
    for code, step in (("announce(5, 9), os._exit(1)", 5), ("os._exit(1)", 0)):
        child.call("announce(3, 9)")
        with pytest.raises(ChildDied) as death:
            child.call(code)
        assert death.value.step == step


def test_what_is_printed_while_starting_is_no_reply(tmp_path):
    (tmp_path / "loud.py").write_text(f"print('hello\\nagain', end='')\n{ECHO.read_text()}")
    assert Child(tmp_path / "loud.py").call(1) == 1


def test_threads_get_their_own_replies(child):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(child.call, range(200))) == list(range(200))


def test_no_folder_shadows_a_module(tmp_path, monkeypatch):
    for name in ("pickle", "runpy", "subprocess"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "echo.py").write_text(ECHO.read_text())
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert not {"", str(tmp_path)} & set(Child(tmp_path / "echo.py").call("sys.path"))


def start_parent(tmp_path, body):
    """A plain script with no `__main__` guard."""
    head = "import os\nfrom onnx_conformance.process.child import Child\n"
    head += f"child = Child({str(ECHO)!r})\n"
    (tmp_path / "parent.py").write_text(head + body)
    command = [sys.executable, "-u", tmp_path / "parent.py"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("ending", ["interrupt", "kill"])
def test_nothing_outlives_a_parent_that_is_stopped(tmp_path, ending):
    started = tmp_path / "started"
    hang = f"open({str(started)!r}, 'w'), {HANG_IN_NATIVE_CODE}"
    body = (
        "import _thread, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"print(os.getpid(), child.call({PID!r}), child.call({START_GRANDCHILD!r}))\n"
        "_thread.start_new_thread(lambda: os.read(0, 1) and _thread.interrupt_main(), ())\n"
        f"child.call({hang!r})"
    )
    with start_parent(tmp_path, body) as parent:
        pids = list(map(int, parent.stdout.readline().split()))
        assert len(pids) == 3 and eventually(started.exists)
        if ending == "kill":
            psutil.Process(pids[0]).kill()
        else:
            parent.communicate("x")
    assert eventually(lambda: not any(map(is_running, pids)))


@not_on_windows("fork")
def test_a_fork_gets_its_own_child_and_none_outlives_the_exit(tmp_path):
    show = f"print(child.call({PID!r}))\n"
    with start_parent(tmp_path, f"{show}if os.fork(): os.wait()\n{show}") as parent:
        before, in_fork, after = map(int, parent.stdout.read().split())
    assert before == after != in_fork
    assert not is_running(before) and not is_running(in_fork)
