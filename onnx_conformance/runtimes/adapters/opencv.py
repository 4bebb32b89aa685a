from __future__ import annotations

from typing import Any

import cv2
import numpy as np

VERSION = cv2.__version__


def load(model: Any) -> Any:
    net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))
    names = [it.name for it in model.graph.output]

    def run(feed: dict[str, Any]) -> list[Any]:
        for name, value in feed.items():
            if not isinstance(value, np.ndarray):
                raise TypeError("it takes only tensors")
            # A plain array of rank 3 would be taken for an image with channels.
            net.setInput(cv2.Mat(value, wrap_channels=False), name)
        return list(net.forward(names))

    return run
