"""`onnx-conformance hunt`: random composed graphs, and one minimal reproducer for each cause."""

import argparse
import io
import json
import sys
from contextlib import closing, redirect_stdout
from dataclasses import asdict
from pathlib import Path

import pytest

from onnx_conformance.commands.test import isolating_arguments
from onnx_conformance.errors import INTERRUPTED_EXIT, UsageError
from onnx_conformance.hunting import lane
from onnx_conformance.hunting.collector import Collector
from onnx_conformance.hunting.search import Hunt
from onnx_conformance.optimizers.reference import REFERENCE, open_subject
from onnx_conformance.reproducer import check_outputs
from onnx_conformance.results import failure_message

_DEFAULT_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--optimizer", default=REFERENCE, metavar="SPEC", help="as for `test`")
    add("--optimizer-python", metavar="PATH", help="run the optimizer under another interpreter")
    add("--optimizer-timeout", type=float, metavar="SECONDS", help="time limit for one call")
    add("--seconds", type=float, metavar="N", help=f"how long to search ({_DEFAULT_SECONDS})")
    add("--graphs", type=int, metavar="N", help="stop after so many graphs")
    add("--first", type=int, default=0, metavar="N", help="the number of the first graph")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same graphs")
    add("-n", "--numprocesses", metavar="WORKERS", help="a number, or auto")
    add("--tx", action="append", default=[], metavar="SPEC", help="an xdist worker; repeatable")
    add("--results", type=_path, metavar="FILE", help="write the findings as JSON")
    add("--artifacts", type=_path, metavar="DIR", help="write a reproducer for each finding")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def run(arguments: argparse.Namespace) -> int:
    plan = _plan(arguments)
    with closing(open_subject(plan.optimizer, plan.python, plan.timeout)) as subject:
        collector = Collector(subject.spec, subject.version, arguments.results, arguments.artifacts)
    collector.write()

    with redirect_stdout(io.StringIO()) as pytest_output:
        status = pytest.main(_pytest_arguments(plan, arguments), plugins=[collector])
    for result in collector.findings:
        print(failure_message(result, subject.label), end="\n\n")
    print(collector.summary)
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.INTERRUPTED):
        print(pytest_output.getvalue(), file=sys.stderr)
        raise UsageError("the hunt ended early, for the reason above; its findings are kept")
    if collector.findings:
        return 1
    return INTERRUPTED_EXIT if status == pytest.ExitCode.INTERRUPTED else 0


def _plan(arguments: argparse.Namespace) -> Hunt:
    seconds, graphs, workers = arguments.seconds, arguments.graphs, arguments.numprocesses
    for flag, amount in (("--seconds", seconds), ("--graphs", graphs)):
        if amount is not None and not amount > 0:
            raise UsageError(f"{flag} must be more than 0, not {amount:g}")
    if workers not in (None, "auto", "logical") and not workers.isdigit():
        raise UsageError(f"-n takes a number or auto, not {workers!r}")
    check_outputs(arguments.artifacts, arguments.results)
    return Hunt(
        arguments.optimizer,
        arguments.optimizer_python,
        arguments.optimizer_timeout,
        arguments.seed,
        _DEFAULT_SECONDS if seconds is None and graphs is None else seconds,
        arguments.first,
        graphs,
    )


def _pytest_arguments(plan: Hunt, arguments: argparse.Namespace) -> list[str]:
    workers = [f"--tx={spec}" for spec in arguments.tx]
    if arguments.numprocesses not in (None, "0", "1"):
        workers.append(f"--numprocesses={arguments.numprocesses}")
    test = Path(lane.__file__)
    return [
        *isolating_arguments(test.parent),
        *("-p", lane.__name__, "-p", "no:cacheprovider", "--capture=no", "--assert=plain"),
        f"--hunt-plan={json.dumps(asdict(plan))}",
        *([*workers, "--dist=each"] if workers else []),
        *(["--pyargs", lane.__name__] if arguments.tx else [str(test)]),
    ]
