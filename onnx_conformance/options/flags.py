"""The options on a command line: adding them to a parser, and writing them as words again."""

from argparse import BooleanOptionalAction
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from onnx_conformance.options.groups import COMMANDS_OF
from onnx_conformance.options.option import Option


@cache
def options_of(command: str) -> dict[str, Option]:
    """By the names of their fields."""
    return {
        it.name: it if command in commands else replace(it, in_project=False)
        for group, commands in COMMANDS_OF.items()
        for it in group.declared()
        if command in commands or (command == "show" and it.in_show)
    }


def add_options(command: str, add: Callable[..., object]) -> None:
    """`add` is argparse's `add_argument` or pytest's `addoption`.

    A flag that is not given is None or an empty list, so that pyproject.toml can fill it in.
    """
    for it in options_of(command).values():
        how: dict[str, Any] = {"default": None, "type": it.type, "metavar": it.metavar}
        if it.collect:
            how |= {"default": [], "action": "append"}
        elif it.is_negatable:
            how = {"action": BooleanOptionalAction}
        elif not it.metavar:
            how = {"action": "store_const", "const": not it.default}
        add(*it.flags, dest=it.name, help=described(it), **how)


def described(option: Option) -> str:
    has_a_default = option.type in (int, float) and option.default is not None
    default = f"; {option.default:g} by default" if has_a_default else ""
    return option.help + default + ("; repeatable" if option.collect else "")


def words_for(command: str, values: Mapping[str, Any]) -> Iterator[str]:
    """The flags that give these values, which go by the names of their fields."""
    for name, value in values.items():
        option = options_of(command)[name]
        if isinstance(value, frozenset):
            value = ",".join(sorted(value)) or None
        if value is None:
            continue
        if option.metavar:
            items = value if isinstance(value, tuple | list) else [value]
            yield from (f"--{option.key}={it}" for it in items)
        elif value != option.default:
            yield f"--{option.key}" if value else f"--no-{option.key}"
