import math
import os
import threading
import warnings
import weakref
from typing import Any, Literal, Protocol, TypeVar, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from undistort import _core
from undistort._arrays import Shape, library_of
from undistort._errors import UsageError
from undistort._settings import Calibration, Options, Recipe, Size, whole_size


class _HasShape(Protocol):
    @property
    def shape(self) -> Any: ...


Images = TypeVar("Images", bound=_HasShape)
Channels = Literal["first", "last"] | None

_CPU = -1
_REMEMBERED_SHAPES = 256


class Undistorter:
    """Corrects images and points with one calibration: a file, the two files of a pair, or Intrinsics.

    Any number of threads may use it at once. Unpickling it reads its files again. It survives a fork, though CUDA
    does not. Keep it for as long as a CUDA graph that has captured it.
    """

    def __init__(self, calibration: Calibration = None, **options: Unpack[Options]) -> None:
        self._recipe = Recipe(calibration, options)
        self._start()

    def _start(self) -> None:
        self._settings = self._recipe.settings()
        self._engines: dict[int | None, _core.Engine] = {}
        self._starting = threading.Lock()
        self._shapes: dict[tuple[Shape, Channels], tuple[Shape, bool]] = {}
        self._seen_sizes: set[Size] = set()
        _instances.add(self)

    def __getstate__(self) -> dict[str, Any]:
        started = ("_settings", "_engines", "_starting", "_shapes", "_seen_sizes")
        return {name: value for name, value in vars(self).items() if name not in started}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    @property
    def calibrated_size(self) -> Size | None:
        """(width, height) of the images that the calibration was made for, if it says."""
        return self._settings.calibrated_size()

    def __call__(self, images: Images, *, out: Images | None = None, channels: Channels = None) -> Images:
        """Corrects an array of NumPy, PyTorch or CuPy into a new one of the same kind, or into `out`.

        Its axes are HW, HWC, CHW, NHWC or NCHW, and its type is uint8, uint16 or float32. `channels` says where their
        axis is, if the shape leaves that in doubt. A tensor on a GPU is corrected there, on the current stream.
        """
        source: Any = images
        library = library_of(source.__class__)
        gpu, stream = library.place(source)
        given = source.shape
        shape, is_last = self._shapes.get((given, channels)) or self._learn_shape(given, channels)
        engine = self._engines.get(gpu) or self._start_engine(gpu)

        if out is not None:
            result: Any = out
            if library_of(result.__class__) is not library or result.shape != shape:
                raise UsageError(f"out must be the same kind of array as the images, of shape {shape}")
            if isinstance(result, np.ndarray) and not result.flags.writeable:
                raise UsageError("out is read-only")
        elif library.is_contiguous(source) and not (is_last and shape[-1] > 4):
            result = library.twin(source) if shape == given else library.empty_like(source, shape)
        else:
            if len(shape) > 2:
                # A transposed view keeps its order in memory, and only planes can hold many channels.
                here, there = (-1, -3) if is_last else (-3, -1)
                moved = library.module.moveaxis(source, here, there)
                if is_last if shape[here] > 4 else library.is_contiguous(moved):
                    corrected = self(library.contiguous(moved), channels="first" if is_last else "last")
                    return cast(Images, library.module.moveaxis(corrected, there, here))
            result = library.empty_like(source, shape)

        if not engine.correct(library.export(source), library.export(result), is_last, stream):
            source = library.contiguous(source)
            if not engine.correct(library.export(source), library.export(result), is_last, stream):
                result[...] = self(source, channels=channels)
        return cast(Images, result)

    def output_size(self, size: Size | None = None) -> Size:
        """(width, height) of the output, for images of this size or else of the calibration's."""
        return self._start_engine(_CPU).output_size(self._known_size(size))

    def camera_matrix(self, size: Size | None = None) -> NDArray[np.float64] | None:
        """The output's K. None if it is not one pinhole camera's."""
        matrix = self._start_engine(_CPU).camera_matrix(self._known_size(size))
        return None if matrix is None else np.reshape(matrix, (3, 3))

    def valid_mask(self, size: Size | None = None) -> NDArray[np.bool_]:
        """True where the output has picture, and False where it has fill."""
        size = self._known_size(size)
        mask = np.empty(self.output_size(size)[::-1], np.uint8)
        self._start_engine(_CPU).write_valid_mask(size, mask)
        return mask > 0

    def to_output(self, points: ArrayLike, size: Size | None = None) -> NDArray[np.float64]:
        """Moves points, whose last axis is x and y, from the source to the output. NaN where there is no answer."""
        return self._moved(points, False, size)

    def to_source(self, points: ArrayLike, size: Size | None = None) -> NDArray[np.float64]:
        """Moves points the other way."""
        return self._moved(points, True, size)

    def _moved(self, points: ArrayLike, to_source: bool, size: Size | None) -> NDArray[np.float64]:
        self._warn_of_other_size(size)
        moved = np.array(points, dtype=np.float64, order="C")
        if moved.size > 0 and moved.shape[-1:] != (2,):
            raise UsageError(f"the last axis of points must be x and y, and their shape is {moved.shape}")
        self._start_engine(_CPU).move_points(
            moved.reshape(-1, 2), to_source, None if size is None else whole_size(size)
        )
        return moved

    def _warn_of_other_size(self, size: Size | None) -> None:
        if size is None and self._seen_sizes and self.calibrated_size not in (None, *self._seen_sizes):
            seen = next(iter(self._seen_sizes.copy()))
            message = f"this is for images of {self.calibrated_size}, not those corrected so far; give size={seen}"
            warnings.warn(message, stacklevel=4)

    def _known_size(self, size: Size | None) -> Size:
        self._warn_of_other_size(size)
        size = self.calibrated_size if size is None else whole_size(size)
        if size is None:
            raise UsageError("the calibration has no size, so give that of the images")
        return size

    def _learn_shape(self, shape: Shape, channels: Channels) -> tuple[Shape, bool]:
        """The output's shape, and whether the channels come last."""
        if not 2 <= len(shape) <= 4:
            raise UsageError(f"images must be HW, HWC, CHW, NHWC or NCHW, not {shape}")
        if channels not in (None, "first", "last"):
            raise UsageError(f"channels must be first or last, not {channels!r}")
        is_last = len(shape) > 2 and (channels == "last" if channels else self._has_channels_last(shape))
        rows = len(shape) - (3 if is_last else 2)
        width, height = self.output_size((shape[rows + 1], shape[rows]))
        if len(self._shapes) >= _REMEMBERED_SHAPES:
            self._shapes.clear()
            self._seen_sizes.clear()
        self._seen_sizes.add((shape[rows + 1], shape[rows]))
        known = self._shapes[shape, channels] = (*shape[:rows], height, width, *shape[rows + 2 :]), is_last
        return known

    def _has_channels_last(self, shape: Shape) -> bool:
        calibrated = self.calibrated_size
        if calibrated is None or 0 in shape[-3:] or (shape[-1] <= 4 and (shape[-1], shape[-2]) != calibrated):
            return shape[-1] <= 4
        aspect = math.log(calibrated[0] / calibrated[1])
        return abs(math.log(shape[-2] / shape[-3]) - aspect) < abs(math.log(shape[-1] / shape[-2]) - aspect)

    def _start_engine(self, gpu: int | None) -> _core.Engine:
        with self._starting:
            if gpu not in self._engines:
                self._engines[gpu] = _core.Engine(self._settings, gpu)
            return self._engines[gpu]


_instances: weakref.WeakSet[Undistorter] = weakref.WeakSet()


def _abandon_engines() -> None:
    for instance in _instances:
        instance._starting = threading.Lock()
        while instance._engines:
            _core.abandon(instance._engines.popitem()[1])


os.register_at_fork(after_in_child=_abandon_engines)
