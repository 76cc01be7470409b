"""The few things that differ between NumPy, PyTorch and CuPy. Neither of the last two is imported until it is used."""

import functools
import importlib
import importlib.util
import math
import sys
from typing import Any, Protocol

import numpy as np

from undistort import _core
from undistort._errors import UsageError

Shape = tuple[int, ...]


class Library(Protocol):
    module: Any

    def place(self, array: Any) -> tuple[int | None, int]:
        """Its GPU, or None, and the stream on which the library would work on it now."""

    def export(self, array: Any) -> Any:
        """For DLPack, with no wait on any stream."""

    def empty(self, shape: Shape, dtype: str, gpu: int | None) -> Any: ...
    def empty_like(self, array: Any, shape: Shape) -> Any: ...
    def twin(self, contiguous: Any) -> Any: ...
    def is_contiguous(self, array: Any) -> bool: ...
    def contiguous(self, array: Any) -> Any: ...


class NumPy:
    module: Any = np

    def place(self, array: Any) -> tuple[int | None, int]:
        return None, 0

    def export(self, array: Any) -> Any:
        if array.dtype not in (np.uint8, np.uint16, np.float32):
            raise TypeError(f"images must be of uint8, uint16 or float32, not {array.dtype}")
        return array

    def empty(self, shape: Shape, dtype: Any, gpu: int | None) -> Any:
        return _core.recycled_bytes(math.prod(shape) * np.dtype(dtype).itemsize).view(dtype).reshape(shape)

    def empty_like(self, array: Any, shape: Shape) -> Any:
        return self.empty(shape, array.dtype, None)

    def twin(self, contiguous: Any) -> Any:
        return self.empty_like(contiguous, contiguous.shape)

    def is_contiguous(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def contiguous(self, array: Any) -> Any:
        return self.module.ascontiguousarray(array)


class CuPy(NumPy):
    def __init__(self) -> None:
        self.module = importlib.import_module("cupy")

    def place(self, array: Any) -> tuple[int | None, int]:
        gpu = array.device.id
        return gpu, self.module.cuda.get_current_stream(gpu).ptr

    def export(self, array: Any) -> Any:
        return array.__dlpack__(stream=-1)

    def empty(self, shape: Shape, dtype: Any, gpu: int | None) -> Any:
        with self.module.cuda.Device(gpu):
            return self.module.empty(shape, dtype)

    def empty_like(self, array: Any, shape: Shape) -> Any:
        return self.empty(shape, array.dtype, array.device.id)


class PyTorch:
    def __init__(self) -> None:
        self.module: Any = importlib.import_module("torch")
        self._to_dlpack = self.module.utils.dlpack.to_dlpack

    def place(self, array: Any) -> tuple[int | None, int]:
        if array.requires_grad and self.module.is_grad_enabled():
            raise UsageError("correcting has no gradient; detach the tensor, or use torch.no_grad()")
        if not array.is_cuda:
            return None, 0
        gpu = array.get_device()
        # As Triton does. torch.cuda.current_stream() would take as long as the rest of the call.
        return gpu, self.module._C._cuda_getCurrentRawStream(gpu)

    def export(self, array: Any) -> Any:
        return self._to_dlpack(array)

    def empty(self, shape: Shape, dtype: str, gpu: int | None) -> Any:
        return self.module.empty(shape, dtype=getattr(self.module, dtype), device="cpu" if gpu is None else gpu)

    def empty_like(self, array: Any, shape: Shape) -> Any:
        return array.new_empty(shape)

    def twin(self, contiguous: Any) -> Any:
        return self.module.empty_like(contiguous)

    def is_contiguous(self, array: Any) -> bool:
        return bool(array.is_contiguous())

    def contiguous(self, array: Any) -> Any:
        return array.contiguous()


@functools.cache
def named_library(name: str) -> Library:
    libraries: dict[str, type[Library]] = {"numpy": NumPy, "torch": PyTorch, "cupy": CuPy}
    if name not in libraries:
        raise UsageError(f"library must be numpy, torch or cupy, not {name!r}")
    return libraries[name]()


@functools.cache
def library_of(kind: Any) -> Library:
    for name, attribute in ("numpy", "ndarray"), ("torch", "Tensor"), ("cupy", "ndarray"):
        if name in sys.modules and issubclass(kind, getattr(sys.modules[name], attribute)):
            return named_library(name)
    raise TypeError(
        f"images must be arrays of NumPy, PyTorch or CuPy, not {kind.__name__}; "
        "numpy.asarray or torch.from_dlpack converts others"
    )


def gpu_library() -> str:
    """The one that the program uses already, or else one that is installed."""
    names = ["torch", "cupy"]
    found = [name for name in names if name in sys.modules] or [n for n in names if importlib.util.find_spec(n)]
    if not found:
        raise UsageError("frames on the GPU need PyTorch or CuPy")
    return found[0]
