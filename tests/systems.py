"""What the tests need of the operating system, and marks for what Windows lacks."""

import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

IS_WINDOWS = sys.platform == "win32"
OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""The `creationflags` of a process that `send` is to reach."""
_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def not_on_windows(lacks):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {lacks}")


def send(process, number):
    """On Windows, Ctrl-C reaches every process of a console, and no other signal can be sent."""
    if not IS_WINDOWS:
        process.send_signal(number)
    else:
        assert number == signal.SIGINT
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(process.pid)], check=True)


def _has_links():
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        (link := Path(folder, "link")).symlink_to("target")
        return link.is_symlink()
    return False


needs_links = pytest.mark.skipif(not _has_links(), reason="this user or Wine cannot make links")
needs_sigterm = not_on_windows("SIGTERM that a process can handle")
