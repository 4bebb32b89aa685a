"""Paths for files that people share, which must not tell where their writer keeps things."""

import os
import re
from pathlib import Path

# These lie in the same place on every machine, and no path below them is a user's choice.
_OF_THE_SYSTEM = re.compile(r"(/usr(/local)?)?/s?bin/[^/]+|/dev/(null|std(in|out|err))")
SLASH = r"(?:/|\\\\?)"  # A repr doubles a backslash.
_START = r"(?<![\w.~/\\<>)\]}*-])"
_REST = r"[^\s\"':;,()<>\[\]]*"


def relative_path(path: str | os.PathLike[str]) -> str:
    """From the working directory, or from `~` where that would spell out the home folder."""
    place, here, home = Path(path), Path.cwd(), Path(os.path.expanduser("~"))  # noqa: PTH111
    is_near = place.is_relative_to(here)
    if not place.is_absolute() or (_OF_THE_SYSTEM.fullmatch(place.as_posix()) and not is_near):
        return place.as_posix()
    if not is_near and place.is_relative_to(home) and not here.is_relative_to(home):
        return ("~" / place.relative_to(home)).as_posix()
    if place.anchor != here.anchor:  # Nothing leads to another drive.
        return place.as_posix()
    return Path(os.path.relpath(place)).as_posix()


def pattern_of(path: str) -> str:
    """Matches the path with either kind of slash."""
    return SLASH.join(map(re.escape, re.split(SLASH, path)))


def with_relative_paths(text: str, *, must_resolve: bool = True) -> str:
    """What only looks like a path, as the node name `/encoder/Add` does, stays as it is.

    A path on another drive has no relative form. Unless it `must_resolve`, only its name stays.
    """
    # Named in full, since they may hold spaces.
    known = "|".join(map(pattern_of, (str(Path.cwd()), os.path.expanduser("~"))))  # noqa: PTH111
    in_quotes = r"(?<=[\"'])(?:[A-Za-z]:)?[/\\][^\"'\n]+(?=[\"'])"
    paths = rf"{in_quotes}|{_START}(?:{known}|(?:[A-Za-z]:)?[/\\]){_REST}"
    return re.sub(paths, lambda it: _relative(it[0], must_resolve), text)


def _relative(text: str, must_resolve: bool) -> str:
    path = Path(text)
    # A top folder alone proves little: a layer may be named `lib` or `data`.
    is_real = any(map(os.path.exists, (path, *path.parents[:-2]))) or path.parent == Path.cwd()
    if not is_real or not path.name:
        return text
    relative = relative_path(path)
    return relative if must_resolve or not Path(relative).drive else f"<drive>/{path.name}"
