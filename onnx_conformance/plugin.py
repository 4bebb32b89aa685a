"""The pytest plugin: `pytest_plugins = ["onnx_conformance.plugin"]` in a conftest.py loads it."""

from collections.abc import Generator
from typing import Any

import pytest

from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.suite.conformance import Conformance
from onnx_conformance.suite.family import parametrize_over_family
from onnx_conformance.suite.flags import add_flags, check_profile
from onnx_conformance.suite.notes import NOTES_ATTRIBUTE, NOTES_KEY, Notes
from onnx_conformance.suite.parameters import drop_tests_without_a_case
from onnx_conformance.suite.recorder import Recorder
from onnx_conformance.suite.session import Session

pytest_plugins = ["onnx_conformance.suite.fixtures"]

_SESSION = pytest.StashKey[Session]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add_flags(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    check_profile(config)


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    try:
        config.stash[_SESSION] = shared = Session(config)
        config.add_cleanup(shared.close)
        if not hasattr(config, "workerinput") and not config.option.collectonly:
            config.pluginmanager.register(Recorder(config, shared))
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """A worker on another machine cannot read the controller's baseline."""
    node.workerinput.update(node.config.stash[_SESSION].for_worker())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    parametrize_over_family(metafunc)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    drop_tests_without_a_case(items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Results ride on the report, which is all that reaches the controller under xdist."""
    report = yield
    if call.when == "call" and NOTES_KEY in item.stash:
        setattr(report, NOTES_ATTRIBUTE, item.stash[NOTES_KEY].to_json())
        del item.stash[NOTES_KEY]
    return report


@pytest.fixture(scope="session")
def optimizer(pytestconfig: pytest.Config) -> Optimizer:
    """The optimizer under test: a ModelProto in, a new one out."""
    return pytestconfig.stash[_SESSION].subject


@pytest.fixture
def conformance(request: pytest.FixtureRequest) -> Conformance:
    """Judges cases and strategies, and reports them to the gate."""
    notes = request.node.stash[NOTES_KEY] = Notes()
    return Conformance(request.config.stash[_SESSION], notes)
