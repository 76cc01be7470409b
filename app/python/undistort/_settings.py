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
    distortion: ArrayLike | None
    size: Size | None


Calibration = Path | Sequence[Path] | Intrinsics | None


class Options(TypedDict, total=False):
    """The command line's options of the same names. Sizes are (width, height), and None leaves a default."""

    camera: str | int | None
    model: Literal["radtan", "fisheye"] | None
    calibration_size: Size | None
    aspect_change: Literal["cropped", "extended", "stretched"] | None
    view: Path | None
    fov: float | None
    size: Size | None
    rotate: tuple[float, float, float] | None
    projection: Literal["pinhole", "cylindrical", "equirectangular", "stereographic", "equidistant"] | None
    inverse: bool
    stereo: Literal["left", "right", "side-by-side"] | None
    map: Path | None
    interp: Literal["nearest", "linear", "cubic", "lanczos"] | None
    content: Literal["picture", "depth", "labels"] | None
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
    if value is None:
        return []
    if name == "antialias":
        return [] if value else ["--no-antialias"]
    if name == "stereo" and value == "side-by-side":
        return ["--side-by-side"]
    if isinstance(value, tuple | list | np.ndarray):
        value = ("," if name == "rotate" else "x").join(str(part) for part in value)
    return [f"--{name.replace('_', '-')}={value}"]


def whole_size(size: ArrayLike) -> Size:
    """OpenCV gives sizes as floats too."""
    sides = np.ravel(size).tolist()
    if len(sides) != 2 or not all(abs(side) < 2**31 and side == int(side) for side in sides):
        raise UsageError(f"a size is (width, height), not {size!r}")
    return int(sides[0]), int(sides[1])


def _absolute(path: object, meaning: str) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{meaning}, not {type(path).__name__}")
    return os.path.join(os.getcwd(), path)


def _is_view_file(view: object) -> bool:
    return view is not None and not (isinstance(view, str) and view in ("crop", "full", "same"))


class Recipe:
    """A calibration and options that no later change to the caller's arrays or working directory affects."""

    def __init__(self, calibration: Calibration, options: Options) -> None:
        self.files: list[str] = []
        self.numbers: tuple[list[float], list[float], Size | None] | None = None
        if isinstance(calibration, Intrinsics):
            matrix, distortion, size = calibration
            if np.size(matrix) != 9:
                raise UsageError("a camera matrix must be 3x3")
            self.numbers = (
                np.ravel(matrix).astype(float).tolist(),
                np.ravel([0, 0, 0, 0] if distortion is None else distortion).astype(float).tolist(),
                None if size is None else whole_size(size),
            )
        elif calibration is not None:
            meaning = "a calibration is a path, two paths, or undistort.Intrinsics(K, D, (width, height))"
            paths = calibration if isinstance(calibration, list | tuple) else [calibration]
            self.files = [_absolute(path, meaning) for path in paths]

        words = options.copy()
        self.view = self.map = ""
        if _is_view_file(words.get("view")):
            self.view = _absolute(words.pop("view"), "a view is crop, full, same or a calibration's path")
        if (stored_map := words.pop("map", None)) is not None:
            self.map = _absolute(stored_map, "a map is a path")
        self.arguments = [argument for name, value in words.items() for argument in _arguments(name, value)]

    def settings(self) -> _core.Settings:
        """Reads the files."""
        intrinsics = None if self.numbers is None else _core.Intrinsics(*self.numbers)
        return _core.Settings(self.files, intrinsics, self.view, self.map, self.arguments)
