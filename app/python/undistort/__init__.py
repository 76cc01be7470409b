"""Removes lens distortion from NumPy arrays, PyTorch and CuPy tensors, and video files."""

from undistort._core import version as __version__
from undistort._errors import Error, UsageError
from undistort._frames import Frame, Frames, frames
from undistort._settings import Intrinsics, Options
from undistort._undistorter import Undistorter

__all__ = ["Error", "Frame", "Frames", "Intrinsics", "Options", "Undistorter", "UsageError", "__version__", "frames"]
