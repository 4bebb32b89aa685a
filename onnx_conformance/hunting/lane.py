"""The hunt as one pytest test, which xdist runs on each of its workers."""

import json
import time
from collections import Counter
from contextlib import closing
from itertools import count
from typing import Any

import pytest

from onnx_conformance.hunting.search import Hunt, Search
from onnx_conformance.optimizers.reference import open_subject

PROGRESS_ATTRIBUTE = "hunt_progress"
_SECONDS_BETWEEN_REPORTS = 1


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--hunt-plan", help="a Hunt, as JSON")


def test_lane(request: pytest.FixtureRequest) -> None:
    """With k workers, each tries every k-th graph."""
    plan = Hunt(**json.loads(request.config.option.hunt_plan))
    worker = getattr(request.config, "workerinput", {"workerid": "gw0", "workercount": 1})
    lanes = worker["workercount"]
    lane = int(worker["workerid"].removeprefix("gw")) % lanes

    with closing(open_subject(plan.optimizer, plan.python, plan.timeout)) as subject:
        search, verdicts = Search(plan, subject), Counter[str]()
        started = reported = time.monotonic()
        for number in count(plan.first + lane, lanes):
            if plan.graphs is not None and number >= plan.first + plan.graphs:
                break
            if plan.seconds is not None and time.monotonic() - started >= plan.seconds:
                break
            verdict, finding = search.try_graph(number)
            verdicts[verdict] += 1
            if finding or time.monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
                _report(request.node, verdicts, finding)
                reported = time.monotonic()
        _report(request.node, verdicts, None)


def _report(item: pytest.Item, verdicts: Counter[str], finding: dict[str, Any] | None) -> None:
    """Reports sent in mid-test are how a finding reaches the controller before any Ctrl-C."""
    report = pytest.TestReport(item.nodeid, item.location, {}, "passed", None, "setup")
    setattr(report, PROGRESS_ATTRIBUTE, {"verdicts": dict(verdicts), "finding": finding})
    item.ihook.pytest_runtest_logreport(report=report)
    verdicts.clear()
