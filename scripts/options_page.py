"""python -m scripts.options_page writes docs/options.md from the options' declarations."""

import inspect
from pathlib import Path

from onnx_conformance import compare, optimize
from onnx_conformance.options.flags import described
from onnx_conformance.options.groups import COMMANDS_OF, POLICIES
from onnx_conformance.options.option import Group, Option

PAGE = Path(__file__).parents[1] / "docs" / "options.md"
_FUNCTIONS = {"compare": inspect.signature(compare), "optimize": inspect.signature(optimize)}
_INTRODUCTION = """\
# Options

`python -m scripts.options_page` generates this page from the options' declarations. \
[Commands](commands.md) has each command's arguments and exit codes.

A flag marked † can be [set in pyproject.toml](commands.md#defaults-in-pyprojecttoml), under its \
name without the dashes. A name in the column "Python" is the keyword of `compare` or `optimize`.
"""


def render() -> str:
    policies = "".join(f"| `{name}` | {meaning} |\n" for name, meaning in POLICIES.items())
    sections = [_section(group, commands) for group, commands in COMMANDS_OF.items()]
    sections.append(f"## Policies\n\n| `--allow=` | meaning |\n|---|---|\n{policies}")
    return "\n".join([_INTRODUCTION, *sections])


def _section(group: type[Group], commands: tuple[str, ...]) -> str:
    options = group.declared()
    keywords = {name for it in commands if it in _FUNCTIONS for name in _FUNCTIONS[it].parameters}
    in_python = all(it.name in keywords for it in options)
    takers = f"For {', '.join(f'`{it}`' for it in commands)}."
    if shown := [f"`--{it.key}`" for it in options if it.in_show]:
        takers += f" `show` takes {', '.join(shown)}."
    rows = [("flag", "Python", "meaning"), ("---",) * 3]
    rows += [(_flag(it), f"`{it.name}`", described(it)) for it in options]
    lines = ("| " + " | ".join(row if in_python else row[::2]) + " |\n" for row in rows)
    return f"## {group.__doc__}\n\n{takers}\n\n{''.join(lines)}"


def _flag(option: Option) -> str:
    spellings = option.usage.replace("|", r"\|").split()
    if option.is_negatable:
        spellings.append(f"--no-{option.key}")
    return ", ".join(f"`{it}`" for it in spellings) + "†" * option.in_project


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
