"""ONNX Runtime, without its telemetry."""

import os
from typing import Any


def onnx_runtime() -> Any:
    """The module. Its official builds report usage to their maker unless told not to before the import."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
