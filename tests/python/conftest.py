import importlib
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import undistort

K = np.array([[260.0, 0, 161], [0, 250, 118], [0, 0, 1]])
D = np.array([-0.25, 0.06, 0.001, -0.002])


@pytest.fixture
def lens():
    return undistort.Intrinsics(K, D, (320, 240))


@pytest.fixture
def noise():
    def make(*shape, dtype=np.uint8):
        return np.random.default_rng(len(shape)).uniform(0, 255, shape).astype(dtype)

    return make


@pytest.fixture
def clip(tmp_path):
    """Makes ten frames at 25 fps with ffmpeg's options for the output."""

    def make(name, *options) -> Path:
        source = ["-f", "lavfi", "-i", "testsrc2=s=320x240:r=25:d=0.4"]
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *source, *options, tmp_path / name], check=True)
        return tmp_path / name

    return make


def gpu_module(name):
    try:
        module = importlib.import_module(name)
        if module.cuda.is_available():
            return module
    except ImportError:
        pass
    (pytest.fail if os.environ.get("UNDISTORT_REQUIRE_GPU") == "1" else pytest.skip)(f"no GPU with {name}")


@pytest.fixture
def torch():
    return gpu_module("torch")


@pytest.fixture
def cupy():
    return gpu_module("cupy")
