"""Turns a calibration and keyword options into the engine's settings."""

import os
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from undistort import _core
from undistort._errors import UsageError

Path = str | os.PathLike[str]
Size = tuple[int, int]


class Intrinsics(NamedTuple):
    """K, D and (width, height), as OpenCV gives them. Add model="fisheye" for those of cv2.fisheye."""

    matrix: ArrayLike
    distortion: ArrayLike
    size: Size


Calibration = Path | Sequence[Path] | Intrinsics | None


class Options(TypedDict, total=False):
    """The command line's options of the same names. Sizes are (width, height), and None leaves a default."""

    camera: str | int | None
    model: Literal["radtan", "fisheye"] | None
    calibration_size: Size | None
    aspect_change: Literal["cropped", "stretched"] | None
    view: Path | None
    fov: float | None
    size: Size | None
    rotate: tuple[float, float, float] | None
    projection: Literal["pinhole", "cylindrical", "equirectangular", "stereographic", "equidistant"] | None
    inverse: bool
    stereo: Literal["left", "right", "side-by-side"] | None
    map: Path | None
    interp: Literal["nearest", "linear", "cubic", "lanczos"] | None
    antialias: bool
    backend: Literal["auto", "cuda", "cpu"] | None
    gpu: int | None
    threads: int | None
    transfer: Literal["auto", "copy", "mapped"] | None


def _arguments(name: str, value: object) -> list[str]:
    if name not in Options.__annotations__:
        raise TypeError(f"there is no option called {name!r}")
    if name == "inverse":
        return ["--inverse"] if value else []
    if name == "antialias":
        return [] if value else ["--no-antialias"]
    if value is None:
        return []
    if name == "stereo" and value == "side-by-side":
        return ["--side-by-side"]
    if isinstance(value, tuple | list | np.ndarray):
        value = ("," if name == "rotate" else "x").join(str(part) for part in value)
    return [f"--{name.replace('_', '-')}={value}"]


def _numbers(values: ArrayLike) -> list[float]:
    return [float(value) for value in np.ravel(values)]


def make_settings(calibration: Calibration, options: Options) -> _core.Settings:
    files: list[Path] = []
    intrinsics = None
    if isinstance(calibration, Intrinsics):
        if np.size(calibration.matrix) != 9:
            raise UsageError("a camera matrix must be 3x3")
        intrinsics = _core.Intrinsics(_numbers(calibration.matrix), _numbers(calibration.distortion), calibration.size)
    elif isinstance(calibration, str | os.PathLike):
        files = [calibration]
    elif calibration is not None:
        files = list(calibration)
        if not all(isinstance(file, str | os.PathLike) for file in files):
            raise TypeError("a calibration is a path, two paths, or undistort.Intrinsics(K, D, (width, height))")

    words = options.copy()
    view = words.pop("view", None) if words.get("view") not in ("crop", "full", "same") else None
    stored_map = words.pop("map", None)
    arguments = [argument for name, value in words.items() for argument in _arguments(name, value)]
    return _core.Settings(files, intrinsics, view or "", stored_map or "", arguments)
