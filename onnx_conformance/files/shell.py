"""Command lines as this system's users type them: for sh, or for both cmd and PowerShell."""

import os
import re
import shlex
from collections.abc import Iterable

_IS_WINDOWS = os.name == "nt"
_PLAIN = re.compile(r"[\w+=:./\\-]+", re.ASCII)
# PowerShell would take a word that starts with a quote for a string, and end it at the next one.
_BARE_START = re.compile(r"--[\w-]+=|[A-Za-z]:(?=[/\\])|")
# No spelling keeps these as they are in both shells. A glob's `?` still matches them.
_UNQUOTABLE = re.compile(r"[`\u201c-\u201e\x00-\x1f]|\$(?=[({$?^:])")


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(windows_word if _IS_WINDOWS else shlex.quote, words))


def windows_word(word: str) -> str:
    """Double quotes are the only ones that cmd knows, and both shells expand variables in them."""
    if _PLAIN.fullmatch(word):
        return word
    start = _BARE_START.findall(word)[0]
    rest = _UNQUOTABLE.sub("?", word.removeprefix(start))
    rest = re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", rest)
    rest = re.sub(r"([$%])(\w)", r'\1"\2"', rest)  # With a quote in it, it is no variable's name.
    return f'{start}"{rest}"'


def split_command(text: str) -> list[str]:
    """Either kind of quotes groups words. On Windows a backslash is only a part of a path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if _IS_WINDOWS:
        lexer.escape = ""
    return list(lexer)
