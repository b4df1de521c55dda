"""A network in an ONNX file that ends with its own checksum, loaded when it is first run."""

import hashlib
import os
import threading
from functools import cached_property
from pathlib import Path
from typing import Any

from pww.errors import ModelError

# An ONNX `doc_string` of 64 bytes, which protobuf allows at the end of a message.
_FIELD, _DIGEST_BYTES = b"\x32\x40", 64


def weights_file(path: Path) -> Path:
    """Large weights lie beside the graph, so that they are mapped and not copied twice."""
    return path.with_suffix(".weights")


def sealed(graph: bytes, path: Path) -> bytes:
    """The content of the file `path`, whose weights must have been written."""
    return graph + _FIELD + _checksum(graph, path)


def _checksum(graph: bytes | memoryview, path: Path) -> bytes:
    digest = hashlib.sha256(graph)
    if weights_file(path).exists():
        with weights_file(path).open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest().encode()


class OnnxNetwork:
    """Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._session: Any = None
        self._lock = threading.Lock()

    @cached_property
    def id(self) -> str:
        """The start of the checksum that the file states."""
        try:
            with self.path.open("rb") as file:
                file.seek(-_DIGEST_BYTES, os.SEEK_END)
                return file.read(12).decode("latin-1")
        except OSError as error:
            raise self._unusable(f"cannot be read ({error.strerror})") from error

    def check(self) -> None:
        """Raises `ModelError` unless the files are whole."""
        try:
            data = memoryview(self.path.read_bytes())
            found = _checksum(data[: -len(_FIELD) - _DIGEST_BYTES], self.path)
        except OSError as error:
            raise self._unusable(f"cannot be read ({error.strerror})") from error
        if found != data[-_DIGEST_BYTES:]:
            raise self._unusable("is damaged")

    @property
    def session(self) -> Any:
        with self._lock:
            if not self._session:
                self.check()
                self._session = _open_session(self.path)
        return self._session

    def _unusable(self, why: str) -> ModelError:
        return ModelError(f"the network {self.path} {why}: reinstall pwwd, or use --no-verify")


def _open_session(path: Path) -> Any:
    # Otherwise the import itself stores a device identifier and starts reporting to Microsoft.
    os.putenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One thread does the same work in the least CPU time, and leaves no pool spinning.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    # The graphs are written with fused operators already.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
