"""`onnx-conformance hunt`: generated graphs, and one minimal reproducer for each cause."""

import argparse
import os
import re
import signal
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from onnx_conformance.errors import INTERRUPTED_EXIT, UsageError
from onnx_conformance.files.project import project_defaults
from onnx_conformance.hunting.collector import Collector
from onnx_conformance.hunting.crew import hunt
from onnx_conformance.hunting.plan import Catch, Greeting, Hunt, TaskReport
from onnx_conformance.hunting.recipes import check_recipe
from onnx_conformance.optimizers import REFERENCE
from onnx_conformance.oracle.rules import Rules, add_rule_flags
from onnx_conformance.reproducer import check_outputs
from onnx_conformance.results.target import Target, add_target_flags
from onnx_conformance.results.terminal import progress_line

_DEFAULT_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--optimizer", metavar="SPEC", help="as for `test`")
    add("--optimizer-python", metavar="PATH", help="run the optimizer under another interpreter")
    add("--optimizer-timeout", type=float, metavar="SECONDS", help="time limit for one call")
    add("--seconds", type=float, metavar="N", help=f"how long to search ({_DEFAULT_SECONDS})")
    add("--graphs", type=int, metavar="N", help="stop after so many graphs")
    add("--first", type=int, default=0, metavar="N", help="the number of the first graph")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same graphs")
    add("--replay", metavar="RECIPE", help="try only the graph that a finding's `again:` names")
    add("--models", type=_path, metavar="DIR", help="pieces of these models join the seeds")
    add("-n", "--numprocesses", metavar="WORKERS", help="a number, or auto")
    add("--tx", action="append", default=[], metavar="SPEC", help="an xdist worker; repeatable")
    add("--results", type=_path, metavar="FILE", help="write the findings as JSON")
    add("--artifacts", type=_path, metavar="DIR", help="write a reproducer for each finding")
    add_rule_flags(add)
    add_target_flags(add)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def run(arguments: argparse.Namespace) -> int:
    plan, workers = _plan(arguments), _workers(arguments)
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with closing(hunt(plan, workers)) as messages:
            greeting = next(messages)
            assert isinstance(greeting, Greeting)
            collector = Collector(greeting, arguments.results, arguments.artifacts)
            is_whole = _collect(messages, collector)
    finally:
        signal.signal(signal.SIGTERM, handler)
    if collector.rows:
        return 1
    if not is_whole:
        return INTERRUPTED_EXIT
    if not collector.judged:
        raise UsageError("the hunt could judge no graph, for the reasons above")
    return 0


def _collect(messages: Iterator[Greeting | Catch | TaskReport], collector: Collector) -> bool:
    """Whether the hunt ran to its end. However it ends, its findings are written and shown."""
    is_whole = False
    try:
        collector.write(incomplete=True)
        with progress_line() as show:
            for message in messages:
                if isinstance(message, Catch):
                    collector.keep(message)
                elif isinstance(message, TaskReport):
                    collector.count(message)
                    show(collector.summary)
        is_whole = True
    except KeyboardInterrupt:
        pass
    finally:
        collector.write(incomplete=not is_whole)
        print(
            *collector.lines(), collector.summary + ("" if is_whole else " (incomplete)"), sep="\n"
        )
    return is_whole


def _plan(arguments: argparse.Namespace) -> Hunt:
    seconds, graphs = arguments.seconds, arguments.graphs
    for flag, amount in (("--seconds", seconds), ("--graphs", graphs)):
        if amount is not None and not amount > 0:
            raise UsageError(f"{flag} must be more than 0, not {amount:g}")
    if arguments.replay is not None:
        check_recipe(arguments.replay, has_models=arguments.models is not None)
    check_outputs(arguments.artifacts, arguments.results)
    given = project_defaults() | {k: v for k, v in vars(arguments).items() if v is not None}
    return Hunt(
        given.get("optimizer", REFERENCE),
        given.get("optimizer_python"),
        given.get("optimizer_timeout"),
        arguments.seed,
        _DEFAULT_SECONDS if seconds is None and graphs is None else seconds,
        arguments.first,
        graphs,
        arguments.replay,
        arguments.models and str(arguments.models),
        Target.from_flags(arguments),
        Rules.from_flags(arguments),
    )


def _workers(arguments: argparse.Namespace) -> list[str]:
    """An execnet spec for each. As in xdist, `3*popen` stands for three."""
    count = arguments.numprocesses or "0"
    if count in ("auto", "logical"):
        count = str(os.cpu_count() or 1)
    if not count.isdecimal():
        raise UsageError(f"-n takes a number or auto, not {count!r}")
    specs = ["popen"] * int(count)
    for spec in arguments.tx:
        many = re.fullmatch(r"(\d+)\*(.*)", spec)
        specs += [many[2]] * int(many[1]) if many else [spec]
    return specs or ["popen"]
