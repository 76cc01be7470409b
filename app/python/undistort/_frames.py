import operator
import os
import re
import threading
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from undistort import _core
from undistort._arrays import gpu_library, named_library
from undistort._errors import Error, UsageError
from undistort._settings import Calibration, Options, Path, Recipe

if TYPE_CHECKING:
    from undistort._video import Reader

PixelFormat = Literal["rgb24", "bgr24", "rgba", "gray", "rgb48", "gray16", "rgbf32", "rgbp", "rgbpf32"]

# The axes before and after the rows and columns, and the type.
_PIXEL_FORMATS: dict[str, tuple[tuple[int, ...], tuple[int, ...], str]] = {
    "rgb24": ((), (3,), "uint8"),
    "bgr24": ((), (3,), "uint8"),
    "rgba": ((), (4,), "uint8"),
    "gray": ((), (), "uint8"),
    "rgb48": ((), (3,), "uint16"),
    "gray16": ((), (), "uint16"),
    "rgbf32": ((), (3,), "float32"),
    "rgbp": ((3,), (), "uint8"),
    "rgbpf32": ((3,), (), "float32"),
}


class Frame(NamedTuple):
    image: Any
    time: float
    """Seconds, on the video's own clock."""


class Frames(Iterator[Frame]):
    """What frames() returns. At its end it raises Error if the video was damaged."""

    size: tuple[int, int]
    """(width, height) of each image."""
    camera_matrix: NDArray[np.float64] | None
    """Their K. None if it is not one pinhole camera's."""
    rate: float
    """Nominal frames a second."""
    decoder: str
    """nvdec, nvjpeg or software."""

    def __init__(self, reader: "Reader", library: str, gpu: int | None, pixel_format: PixelFormat) -> None:
        self._reader: Reader | None = reader
        self._library = named_library(library)
        self._gpu = gpu
        self._pixel_format = pixel_format
        self._is_mirrored = reader.is_mirrored()
        self._turns = reader.quarter_turns()
        self._reading = threading.Lock()
        self._is_inherited = False
        before, after, self._dtype = _PIXEL_FORMATS[pixel_format]
        width, height = reader.output_size()
        self._shape = (*before, height, width, *after)
        self._axes = (len(before), len(before) + 1)

        matrix = reader.camera_matrix()
        if self._is_mirrored and matrix is not None:
            fx, skew, cx, *lower_rows = matrix
            matrix = [fx, -skew, width - 1 - cx, *lower_rows]
        for _ in range(self._turns):
            if matrix is not None:
                fx, skew, cx, _, fy, cy, *last_row = matrix
                matrix = None if skew else [fy, 0, height - 1 - cy, 0, fx, cx, *last_row]
            width, height = height, width
        self.size = width, height
        self.camera_matrix = None if matrix is None else np.reshape(matrix, (3, 3))
        self.rate = reader.frame_rate()
        self.decoder = reader.decoder()
        _open_frames.add(self)

    def close(self) -> None:
        """Ends it early, and frees its decoder."""
        with self._reading:
            self._reader = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __next__(self) -> Frame:
        library = self._library
        with self._reading:
            if self._is_inherited:
                raise Error("frames cannot be read across a fork; call frames() again in the child")
            reader = self._reader
            if reader is None:
                raise StopIteration
            time = reader.next()
            if time is None:
                self._reader = None
                reader.check_damage()
                raise StopIteration
            image = library.empty(self._shape, self._dtype, self._gpu)
            reader.read_into(library.export(image), self._pixel_format, library.place(image)[1])
        if self._turns or self._is_mirrored:
            # PyTorch can do little with uint16.
            bits = image.view(library.module.int16) if self._dtype == "uint16" else image
            if self._is_mirrored:
                bits = library.module.flip(bits, self._axes[1:])
            image = library.contiguous(library.module.rot90(bits, -self._turns, self._axes)).view(image.dtype)
        return Frame(image, time)


_open_frames: weakref.WeakSet[Frames] = weakref.WeakSet()


def _abandon_readers() -> None:
    for inherited in _open_frames:
        inherited._reading = threading.Lock()
        if inherited._reader is not None:
            _core.abandon(inherited._reader)
            inherited._is_inherited = True


os.register_at_fork(after_in_child=_abandon_readers)


def frames(
    video: Path,
    calibration: Calibration = None,
    *,
    device: object = "cpu",
    library: Literal["numpy", "torch", "cupy"] | None = None,
    pixel_format: PixelFormat = "rgb24",
    start: float = 0,
    duration: float | None = None,
    every: int = 1,
    rate: float | str | None = None,
    decoder: Literal["auto", "hardware", "software"] = "auto",
    track: int | None = None,
    matrix: Literal["bt601", "bt709", "bt2020"] | None = None,
    **options: Unpack[Options],
) -> Frames:
    """The corrected, upright frames of a video or a numbered sequence, with their times.

    With device="cuda" or "cuda:N" they are PyTorch tensors, or CuPy arrays, that never left the GPU, and are ready in
    the order of the current stream. Otherwise they are NumPy arrays. Formats with a p are CHW, and floats run to 1.
    """
    from undistort import _video  # Only now, since it loads FFmpeg.

    place = re.fullmatch(r"cpu|(cuda)(?::(\d+))?", str(device))
    if place is None:
        raise UsageError(f"device must be cpu, cuda or cuda:N, not {device!r}")
    if pixel_format not in _PIXEL_FORMATS:
        raise UsageError(f"pixel_format must be one of {', '.join(_PIXEL_FORMATS)}, not {pixel_format!r}")
    gpu = int(place[2] or options.get("gpu") or 0) if place[1] else None
    name = library or ("numpy" if gpu is None else gpu_library())
    if name == ("cupy" if gpu is None else "numpy"):
        raise UsageError(f"{name} has no arrays on the device {device}")
    decoders = _video.Decoder.__members__
    if decoder not in decoders:
        raise UsageError(f"decoder must be one of {', '.join(decoders)}, not {decoder!r}")
    matrices = _video.Matrix.__members__
    if matrix is not None and matrix not in matrices:
        raise UsageError(f"matrix must be one of {', '.join(matrices)}, not {matrix!r}")
    settings = Recipe(calibration, options).settings()
    chosen = float(start), duration, operator.index(every)
    decoding = decoders[decoder], track, matrices.get(matrix or "")
    reader = _video.Reader(video, settings, gpu, *chosen, str(rate or ""), *decoding)
    return Frames(reader, name, gpu, pixel_format)
