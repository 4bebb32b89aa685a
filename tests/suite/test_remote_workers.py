"""xdist workers behind sockets on this machine, each in a folder of its own."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.suite.running import ROOT, SHIPPED, gemm_optimizer, run_suite

FAULTY = gemm_optimizer("without_second_alpha")
SERVER = """
import socket
import execnet.gateway_base
from execnet.script import socketserver

socketserver.execmodel = execnet.gateway_base.get_execmodel("thread")
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener, loop=False)
"""


@pytest.fixture
def workers(tmp_path_factory):
    with ExitStack() as stack:
        arguments = []
        for _ in range(2):
            command, folder = [sys.executable, "-c", SERVER], tmp_path_factory.mktemp("worker")
            server = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE)
            )
            stack.callback(server.kill)
            arguments.append(f"--tx=socket=127.0.0.1:{int(server.stdout.readline())}")
        yield arguments


def test_the_suite_gives_the_controller_what_one_process_gives(tmp_path, workers):
    def run(*arguments):
        baseline, faults = tmp_path / "baseline.json", tmp_path / "faults"
        baseline.unlink(missing_ok=True)
        recording = ("--baseline=baseline.json", "--update-baseline", "--artifacts=faults")
        words = (
            "-k",
            "fuse_gemm_gemm and (second_has_alpha or oblong_weights)",
            FAULTY,
            *recording,
            *arguments,
        )
        done = run_suite(tmp_path, *words, command=SHIPPED, cwd=tmp_path)
        assert done.code == 0, done.output
        models = {path.parent.name: path.read_bytes() for path in faults.rglob("before.onnx")}
        return done.results, baseline.read_bytes(), models

    remote = run("--dist=load", *workers)
    assert "second_has_alpha" in remote[2]
    assert remote == run()


def test_a_hunt_gives_the_controller_what_one_process_gives(tmp_path, workers):
    def hunt(*arguments):
        planted = f"--optimizer={ROOT / 'tests/hunting/planted.py'}:optimize"
        words = ["hunt", planted, "--graphs=20", "--results=found.json", "--artifacts=faults"]
        subprocess.run([sys.executable, "-m", "onnx_conformance", *words, *arguments], cwd=tmp_path)
        findings = json.loads((tmp_path / "found.json").read_text())["results"]
        assert all(Path(tmp_path, it["reproducer"], "repro.py").exists() for it in findings)
        return findings

    remote = hunt(*workers)
    assert remote
    assert remote == hunt()
