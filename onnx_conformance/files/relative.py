"""Paths for files that people share, which must not tell where their writer keeps things."""

import os
import re
from pathlib import Path

# These lie in the same place on every machine.
_SYSTEM_FOLDERS = ("/bin/", "/dev/", "/usr/")
_START = r"(?<![\w.~/\\<>)\]}*-])"
_REST = r"[^\s\"':;,()<>\[\]]*"


def relative_path(path: str | os.PathLike[str]) -> str:
    """From the working directory, or from `~` where that would spell out the home folder."""
    place, here, home = Path(path), Path.cwd(), Path(os.path.expanduser("~"))  # noqa: PTH111
    is_near = place.is_relative_to(here)
    if not place.is_absolute() or (place.as_posix().startswith(_SYSTEM_FOLDERS) and not is_near):
        return place.as_posix()
    if not is_near and place.is_relative_to(home) and not here.is_relative_to(home):
        return ("~" / place.relative_to(home)).as_posix()
    if place.anchor != here.anchor:  # Nothing leads to another drive.
        return place.as_posix()
    return Path(os.path.relpath(place)).as_posix()


def with_relative_paths(text: str) -> str:
    """What only looks like a path, as the node name `/encoder/Add` does, stays as it is."""
    # Named in full, since they may hold spaces.
    known = "|".join(map(re.escape, (str(Path.cwd()), os.path.expanduser("~"))))  # noqa: PTH111
    in_quotes = r"(?<=[\"'])(?:[A-Za-z]:)?[/\\][^\"'\n]+(?=[\"'])"
    return re.sub(rf"{in_quotes}|{_START}(?:{known}|(?:[A-Za-z]:)?[/\\]){_REST}", _relative, text)


def _relative(match: re.Match[str]) -> str:
    path = Path(match[0])
    # A top folder alone proves little: a layer may be named `lib` or `data`.
    is_real = any(map(os.path.exists, (path, *path.parents[:-2]))) or path.parent == Path.cwd()
    return relative_path(path) if is_real and path.name else match[0]
