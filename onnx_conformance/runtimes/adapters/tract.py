from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import tract

VERSION = tract.version()
ONNX = tract.onnx()


def load(model: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        loaded = ONNX.load(path)
    names = [loaded.input_name(it) for it in range(loaded.input_count())]
    runnable = loaded.into_model().into_runnable()

    def run(feed: dict[str, Any]) -> list[Any]:
        for name in names:
            # Its binding would read the bytes of any other type as those of one of these.
            if feed[name].dtype.isbuiltin != 1 or feed[name].dtype.kind not in "biuf":
                raise TypeError(f"its Python binding takes no {feed[name].dtype}")
        return [array(it) for it in runnable.run([feed[name] for name in names])]

    return run


def array(tensor: Any) -> Any:
    try:
        return tensor.to_numpy()
    except tract.TractError as error:
        if "TDim" not in str(error):  # Its own type for sizes, which it uses for int64.
            raise
        return tensor.convert_to(tract.DatumType.I64).to_numpy()
