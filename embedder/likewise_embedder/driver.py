"""The three things that ONNX Runtime's Python API does not offer, straight from NVIDIA's driver."""

import ctypes
import math
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from likewise.errors import ConfigError
from likewise_embedder.engine import Array

_STUB_LIBRARY, _NO_DEVICE = 34, 100
_NON_BLOCKING = 1
_HIGHEST_PRIORITY = -100
_PORTABLE_AND_MAPPED = 3


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def gpu_present() -> bool:
    """Silent on a machine without one. A GPU that is there but faulty counts, so that its fault is shown."""
    try:
        return _library().cuInit(0) not in (_STUB_LIBRARY, _NO_DEVICE)
    except OSError:
        return False


def urgent_stream() -> int:
    """A new stream, whose kernels the GPU starts before those of ordinary streams."""
    return _create("cuStreamCreateWithPriority", _NON_BLOCKING, _HIGHEST_PRIORITY)


def shared_array(shape: tuple[int, ...], kind: DTypeLike) -> Array:
    """Host memory that the GPU reads and writes at the same address. It is never freed."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    address = _create("cuMemHostAlloc", ctypes.c_size_t(size), _PORTABLE_AND_MAPPED)
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), kind).reshape(shape)


def _create(function: str, *arguments: object) -> int:
    library, context, created = _library(), ctypes.c_void_p(), ctypes.c_void_p()
    if code := (
        library.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or library.cuCtxSetCurrent(context)
        or library[function](ctypes.byref(created), *arguments)
    ):
        raise ConfigError(f"The NVIDIA driver failed with CUDA error {code}.")
    return created.value or 0
