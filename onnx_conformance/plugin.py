"""The pytest plugin: `pytest_plugins = ["onnx_conformance.plugin"]` in a conftest.py loads it."""

import sys
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

from onnx_conformance.cases.traits import TRAITS
from onnx_conformance.errors import UsageError
from onnx_conformance.files.termination import interrupting_on_termination
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.options.project import with_settings
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.results.target import Target
from onnx_conformance.suite.case_runner import CaseRunner
from onnx_conformance.suite.collection import choose, is_placeholder
from onnx_conformance.suite.conformance import NEXT_ITEM_KEY, Conformance
from onnx_conformance.suite.family import parametrize_over_family
from onnx_conformance.suite.flags import add_flags, check_profile
from onnx_conformance.suite.notes import MISSED_ATTRIBUTE, NOTES_ATTRIBUTE, NOTES_KEY, Notes
from onnx_conformance.suite.recorder import Recorder
from onnx_conformance.suite.session import SESSION_KEY, Session, session_of
from onnx_conformance.suite.terminal import Progress
from onnx_conformance.suite.usage import check_usage

pytest_plugins = ["onnx_conformance.suite.fixtures"]

_USAGE_EXIT = 2
_CONFORMANCE_KEY = pytest.StashKey[Conformance]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add_flags(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Rules or a target that cannot be used exit as in the other commands that take them."""
    try:
        options = vars(with_settings("test", config.option))
        Rules.among(options).checked()
        Target.among(options).checked()
    except UsageError as error:
        print(f"onnx-conformance: {error}", file=sys.stderr)
        return _USAGE_EXIT
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    check_profile(config)
    for trait, meaning in TRAITS.items():
        config.addinivalue_line("markers", f"{trait}: the case's model {meaning}")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    config.add_cleanup((stack := ExitStack()).close)
    stack.enter_context(interrupting_on_termination())
    try:
        config.stash[SESSION_KEY] = shared = Session(config)
        config.add_cleanup(shared.close)
        if not hasattr(config, "workerinput") and not config.option.collectonly:
            check_usage(shared)
            config.pluginmanager.register(Recorder(shared))
            config.pluginmanager.register(Progress(session))
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """A worker on another machine cannot read the controller's baseline."""
    node.workerinput.update(session_of(node.config).for_worker())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    parametrize_over_family(metafunc)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem() -> Generator[None, Any, Any]:
    made = yield
    return [it for it in made if not is_placeholder(it)] if isinstance(made, list) else made


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if SESSION_KEY in config.stash:  # Not where a test file has loaded the plugin, for its models.
        choose(session_of(config), items)


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    result = yield
    if SESSION_KEY in session.config.stash:
        shared = session_of(session.config)
        shared.lookahead.settle()
        shared.notes.varied = shared.flaky_search.run()
    return result


def pytest_sessionfinish(session: pytest.Session) -> None:
    if hasattr(session.config, "workeroutput") and SESSION_KEY in session.config.stash:
        session.config.workeroutput[NOTES_ATTRIBUTE] = session_of(session.config).totals().packed()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    item.stash[NEXT_ITEM_KEY] = nextitem


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    yield
    if (checks := item.stash.get(_CONFORMANCE_KEY, None)) is not None:
        checks.end_test()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Results ride on the report, which is all that reaches the controller under xdist."""
    report = yield
    if call.when == "call" and NOTES_KEY in item.stash:
        notes = item.stash[NOTES_KEY]
        setattr(report, NOTES_ATTRIBUTE, notes.packed())
        del item.stash[NOTES_KEY], item.stash[_CONFORMANCE_KEY]
        if report.passed and any(row.structure == "missed" for row in notes.results):
            setattr(report, MISSED_ATTRIBUTE, True)
    return report


@pytest.fixture(scope="session")
def optimizer(pytestconfig: pytest.Config) -> Optimizer:
    """The optimizer under test: a ModelProto in, a new one out.

    A fixture of this name that gives a function or a spec is judged in its place.
    """
    return session_of(pytestconfig).optimizer


@pytest.fixture
def conformance(request: pytest.FixtureRequest, optimizer: Optimizer) -> Conformance:
    """Judges cases and strategies, and reports them to the gate."""
    session = session_of(request.config)
    try:
        opened = session.opened(optimizer)
    except UsageError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    notes = request.node.stash[NOTES_KEY] = Notes()
    checks = Conformance(CaseRunner(session, opened, request.node, notes))
    request.node.stash[_CONFORMANCE_KEY] = checks
    return checks
