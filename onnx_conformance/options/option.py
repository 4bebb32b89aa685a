"""What a declaration says of an option."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Option:
    usage: str
    """The flag and what it takes, as in `--rtol=X`. A short flag may come first."""
    help: str
    default: Any = None
    type: Callable[[str], Any] = str
    """Reads one value of the flag."""
    collect: Callable[[Sequence[Any]], Any] | None = None
    """Makes a flag repeatable, and turns its values into one. It raises ValueError."""
    in_project: bool = False
    """Whether pyproject.toml may set it."""
    in_show: bool = False
    """Whether `show` takes the flag too, though not its group."""
    name: str = ""
    """Of its field, and so of its Python keyword."""

    @property
    def flags(self) -> list[str]:
        return self.usage.partition("=")[0].split()

    @property
    def key(self) -> str:
        return self.flags[-1].removeprefix("--")

    @property
    def metavar(self) -> str:
        """Empty for a switch."""
        return self.usage.partition("=")[2]

    @property
    def is_negatable(self) -> bool:
        """Whether it has a `--no-` form, to overrule pyproject.toml."""
        return not self.metavar and self.in_project and self.default is None


def option(usage: str, help: str, default: Any = None, **details: Any) -> Any:
    """A dataclass field that declares an `Option`."""
    metadata = {Option: Option(usage, help, default, **details)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def path(text: str) -> Path:
    """The shell does not expand a `~` that follows `=`."""
    return Path(text).expanduser()


@dataclass(frozen=True, kw_only=True)
class Group:
    """Options that go together. A subclass may add fields that only Python can set."""

    @classmethod
    def declared(cls) -> list[Option]:
        return [replace(it.metadata[Option], name=it.name) for it in fields(cls) if it.metadata]

    @classmethod
    def among(cls, values: Mapping[str, Any], **others: Any) -> Self:
        """From those of `values` that are its own. None stands for an empty default."""
        own = {
            it.name: values[it.name]
            for it in fields(cls)
            if it.name in values and not (values[it.name] is None and callable(it.default_factory))
        }
        return cls(**own | others)
