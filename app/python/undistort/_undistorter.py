import functools
import os
import threading
import weakref
from typing import Any, Literal, TypeVar, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from undistort import _core
from undistort._arrays import Shape, library_of
from undistort._errors import UsageError
from undistort._settings import Calibration, Options, Size, make_settings

Images = TypeVar("Images")
Channels = Literal["first", "last"] | None

_CPU = -1
_REMEMBERED_SHAPES = 256


class Undistorter:
    """Corrects images and points with one calibration: a file, the two files of a pair, or Intrinsics.

    Any number of threads may use it at once. It can be pickled, and survives a fork. Keep it for as long as a CUDA
    graph that has captured it.
    """

    def __init__(self, calibration: Calibration = None, **options: Unpack[Options]) -> None:
        self._calibration = calibration
        self._options = options
        self._settings = make_settings(calibration, options)
        self._engines: dict[int | None, _core.Engine] = {}
        self._starting = threading.Lock()
        self._shapes: dict[tuple[Shape, Channels], tuple[Shape, bool]] = {}
        _instances.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Undistorter, **self._options), (self._calibration,)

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
                raise UsageError("out must have contiguous rows, with at most four channels in each")
        return cast(Images, result)

    def output_size(self, size: Size | None = None) -> Size:
        """(width, height) of the output, for images of this size or else of the calibration's."""
        return self._start_engine(_CPU).output_size(self._known_size(size))

    def camera_matrix(self, size: Size | None = None) -> NDArray[np.float64] | None:
        """The output's K. None if it is not one pinhole camera's."""
        matrix = self._start_engine(_CPU).camera_matrix(self._known_size(size))
        return None if matrix is None else np.reshape(matrix, (3, 3))

    def to_output(self, points: ArrayLike, size: Size | None = None) -> NDArray[np.float64]:
        """Moves points, whose last axis is x and y, from the source to the output. NaN where there is no answer."""
        return self._moved(points, False, size)

    def to_source(self, points: ArrayLike, size: Size | None = None) -> NDArray[np.float64]:
        """Moves points the other way."""
        return self._moved(points, True, size)

    def _moved(self, points: ArrayLike, to_source: bool, size: Size | None) -> NDArray[np.float64]:
        moved = np.array(points, dtype=np.float64, order="C")
        if moved.shape[-1:] != (2,):
            raise UsageError(f"the last axis of points must be x and y, and their shape is {moved.shape}")
        self._start_engine(_CPU).move_points(moved.reshape(-1, 2), to_source, size)
        return moved

    def _known_size(self, size: Size | None) -> Size:
        size = size or self._settings.calibrated_size()
        if size is None:
            raise UsageError("the calibration has no size, so give that of the images")
        return size

    def _learn_shape(self, shape: Shape, channels: Channels) -> tuple[Shape, bool]:
        """The output's shape, and whether the channels come last."""
        if not 2 <= len(shape) <= 4 or channels not in (None, "first", "last"):
            raise UsageError(f"images must be HW, HWC, CHW, NHWC or NCHW, with channels first or last, not {shape}")
        is_last = len(shape) > 2 and channels == "last"
        if len(shape) > 2 and channels is None:
            calibrated = self._settings.calibrated_size()
            is_last = (shape[-1], shape[-2]) != calibrated and (shape[-1] <= 4 or (shape[-2], shape[-3]) == calibrated)
        rows = len(shape) - (3 if is_last else 2)
        width, height = self.output_size((shape[rows + 1], shape[rows]))
        if len(self._shapes) >= _REMEMBERED_SHAPES:
            self._shapes.clear()
        known = self._shapes[shape, channels] = (*shape[:rows], height, width, *shape[rows + 2 :]), is_last
        return known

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
            instance._engines.popitem()[1].abandon()


os.register_at_fork(after_in_child=_abandon_engines)
