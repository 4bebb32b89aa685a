from __future__ import annotations

import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import onnx


class CommandFailed(Exception):
    pass


def run_command(model: onnx.ModelProto, words: list[str], cwd: str) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "input.onnx"), Path(folder, "output.onnx")
        onnx.save(model, str(source))
        words = [w.replace("{input}", str(source)).replace("{output}", str(target)) for w in words]
        code = subprocess.call(words, cwd=cwd if Path(cwd).is_dir() else None)
        if code < 0:
            raise CommandFailed(f"was killed by {signal.Signals(-code).name}")
        if code > 0:
            raise CommandFailed(f"exited with code {code}")
        if not target.is_file() or not target.stat().st_size:
            raise CommandFailed("wrote no model to {output}")
        try:
            result = onnx.load(str(target), load_external_data=False)
        except Exception as error:
            raise CommandFailed(f"wrote a file that is not an ONNX model ({error})") from None
        with suppress(Exception):  # Data that is missing makes the result invalid.
            onnx.load_external_data_for_model(result, folder)
        return result
