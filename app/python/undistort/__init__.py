"""Removes lens distortion from NumPy arrays, PyTorch and CuPy tensors, and video files."""

from undistort._core import version as __version__
from undistort._errors import Error, UsageError
from undistort._frames import Frame, Frames, PixelFormat, frames
from undistort._settings import Calibration, Intrinsics, Options
from undistort._undistorter import Undistorter

__all__ = [
    "Calibration",
    "Error",
    "Frame",
    "Frames",
    "Intrinsics",
    "Options",
    "PixelFormat",
    "Undistorter",
    "UsageError",
    "__version__",
    "frames",
]
