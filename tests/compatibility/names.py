"""The names that the user docs of a release show, which `released.json` holds."""

import inspect
import json
import re
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from unittest import mock

import onnx_conformance
from onnx_conformance import cases, registry
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.cases.context import contexts
from onnx_conformance.cli import COMMANDS
from onnx_conformance.optimizing import StepLeftOut
from onnx_conformance.oracle import InterfaceChange
from onnx_conformance.suite import each_case
from onnx_conformance.suite.conformance import Conformance
from onnx_conformance.suite.flags import add_flags

RELEASED = Path(__file__).with_name("released.json")


def released_names():
    return json.loads(RELEASED.read_text(encoding="utf-8"))


def current_names():
    public = [getattr(it, name) for it in (onnx_conformance, cases) for name in it.__all__]
    public += [InterfaceChange, StepLeftOut, each_case, Conformance]
    return {
        "contexts": [context.name for context in contexts()],
        **{f"command {name}": _flags(name) for name in COMMANDS},
        **{f"python {it.__name__}": _members(it) for it in public if _is_ours(it)},
        "exports": [*onnx_conformance.__all__, *cases.__all__],
        **{f"transform {it}": [c.name for c in cases_of(it)] for it in registry.transform_names()},
    }


def lost(released, current):
    gone = [group for group in released if group not in current]
    return gone + [
        f"{group}: {name}"
        for group in released.keys() & current.keys()
        for name in released[group]
        if name not in current[group]
    ]


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith(onnx_conformance.__name__)


def _flags(command):
    if command == "test":
        parser = mock.Mock()
        add_flags(parser)
        return [call.args[0] for call in parser.getgroup().addoption.call_args_list]
    parser = ArgumentParser()
    import_module(f"onnx_conformance.commands.{command}").add_arguments(parser)
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", parser.format_help())))


def _members(thing):
    """A function's parameters, with the place of those that have one, or a class's attributes."""
    if inspect.isclass(thing):
        names = [*vars(thing), *getattr(thing, "__annotations__", ())]
        return sorted({name for name in names if not name.startswith("_")})
    parameters = enumerate(inspect.signature(thing).parameters.values())
    return [it.name if it.kind >= it.KEYWORD_ONLY else f"{n}: {it.name}" for n, it in parameters]
