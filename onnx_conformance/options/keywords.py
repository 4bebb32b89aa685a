"""The options as the keywords of a Python function."""

from collections.abc import Callable
from inspect import signature
from typing import Any, TypeVar

from onnx_conformance.options.option import Group

_Function = TypeVar("_Function", bound=Callable[..., Any])


def keywords_of(*groups: type[Group], but: str = "") -> Callable[[_Function], _Function]:
    """Put these groups' fields in the place of `**options` in a function's signature."""

    def decorate(function: _Function) -> _Function:
        own = signature(function)
        parameters = dict([*own.parameters.items()][:-1])
        for group in groups:
            for name, it in signature(group).parameters.items():
                parameters.setdefault(name, it)
        parameters.pop(but, None)
        vars(function)["__signature__"] = own.replace(parameters=[*parameters.values()])
        return function

    return decorate
