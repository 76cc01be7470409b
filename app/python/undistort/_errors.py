class Error(RuntimeError):
    """The work failed. The message names the file, where there is one, and the cause."""

    __module__ = "undistort"


class UsageError(Error, ValueError):
    """An option or a calibration is wrong, or does not fit the images."""

    __module__ = "undistort"
