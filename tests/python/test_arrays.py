import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

import undistort
from undistort import Undistorter, UsageError


def planewise(undistorter, planes):
    return np.stack([undistorter(np.ascontiguousarray(plane)) for plane in planes])


def assert_close(got, expected):
    """Kernels for different layouts may round a code differently."""
    assert got.shape == expected.shape and got.dtype == expected.dtype
    assert np.abs(got.astype(float) - expected).max() <= 1


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_an_image_is_what_opencv_makes_of_it(lens, noise, dtype):
    image = cv2.resize(noise(15, 20, 3, dtype=np.float32) * 0.6 + 40, (320, 240), interpolation=cv2.INTER_CUBIC)
    image = image.astype(dtype)
    undistorter = Undistorter(lens, interp="linear")
    expected = cv2.undistort(image, lens.matrix, lens.distortion, None, undistorter.camera_matrix())
    assert_close(undistorter(image), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7])
def test_every_arrangement_gives_each_planes_own_result(lens, noise, dtype, channels):
    undistorter = Undistorter(lens, size=(200, 150), view="full")
    batch = noise(2, channels, 240, 320, dtype=dtype)
    expected = np.stack([planewise(undistorter, image) for image in batch])
    packed = np.ascontiguousarray(batch.transpose(0, 2, 3, 1))
    assert_close(undistorter(batch), expected)
    assert_close(undistorter(batch[1]), expected[1])
    assert_close(undistorter(packed), expected.transpose(0, 2, 3, 1))
    assert_close(undistorter(packed[1]), expected[1].transpose(1, 2, 0))
    assert_close(undistorter(packed.transpose(0, 3, 1, 2)), expected)
    assert_close(undistorter(batch.transpose(0, 2, 3, 1)), expected.transpose(0, 2, 3, 1))


def test_views_read_only_arrays_and_empty_batches(lens, noise):
    undistorter = Undistorter(lens)
    sheet = noise(480, 700, 3)
    sheet.flags.writeable = False
    plain = sheet[5:245, 3:323]
    views = [plain, plain[::-1], plain[:, ::-1], plain[..., ::-1], plain[..., 1], sheet[::2, :640:2]]
    for view in [*views, np.asfortranarray(plain), np.broadcast_to(plain[:1], plain.shape)]:
        assert_close(undistorter(view), undistorter(view.copy(order="C")))
    assert undistorter(noise(0, 240, 320, 3)).shape == (0, 240, 320, 3)


def test_results_are_the_callers_own(lens, noise):
    undistorter = Undistorter(lens)
    first = undistorter(noise(240, 320))
    kept = first.copy()
    for _ in range(5):
        undistorter(np.zeros((240, 320), np.uint8))[:] = 9
    del undistorter
    assert np.array_equal(first, kept)


def test_out_is_filled_or_refused(lens, noise):
    undistorter = Undistorter(lens)
    image = noise(240, 320, 3)
    sheet = np.full((240, 400, 3), 7, np.uint8)
    region = sheet[:, 10:330]
    assert undistorter(image, out=region) is region
    assert_close(region, undistorter(image))
    assert (sheet[:, 330:] == 7).all()
    for wrong in image, image[::-1], sheet, np.zeros(image.shape, np.uint16):
        with pytest.raises(UsageError):
            undistorter(image, out=wrong)
    region.flags.writeable = False
    with pytest.raises(UsageError, match="read-only"):
        undistorter(image, out=region)

    pair = noise(240, 640, 3)
    assert_close(undistorter(pair[:, :320], out=pair[:, 320:]), undistorter(pair[:, :320]))
    many = noise(120, 160, 7)
    assert_close(undistorter(many, out=np.empty_like(many)), undistorter(many, channels="last"))


def test_mistakes_raise_ordinary_exceptions(lens, noise, tmp_path):
    missing = tmp_path / os.fsdecode(b"caf\xe9.yaml")
    with pytest.raises(ValueError) as refusal:
        Undistorter(missing)
    assert str(missing) in str(refusal.value)
    with pytest.raises(UsageError, match="interp"):
        Undistorter(lens, interp="best")
    with pytest.raises(TypeError, match="colour"):
        Undistorter(lens, colour=1)
    with pytest.raises(TypeError, match="Intrinsics"):
        Undistorter((lens.matrix, lens.distortion))
    undistorter = Undistorter(lens)
    for wrong in noise(240, 320, dtype=np.float64), noise(240, 320, dtype=">u2"), [[1]]:
        with pytest.raises(TypeError):
            undistorter(wrong)
    for wrong in noise(100, 100), noise(5), noise(0, 0), noise(1, 20000):
        with pytest.raises(UsageError):
            undistorter(wrong)


def test_points_go_both_ways_in_any_shape(lens):
    undistorter = Undistorter(lens, view="same", model="fisheye")
    ideal = np.random.default_rng(1).uniform(20, 220, (5, 1, 2))
    rays = (ideal - lens.matrix[:2, 2]) / lens.matrix.diagonal()[:2]
    real = cv2.fisheye.distortPoints(rays, lens.matrix, lens.distortion)
    np.testing.assert_allclose(undistorter.to_source(ideal), real, atol=1e-6)
    np.testing.assert_allclose(undistorter.to_output(real), ideal, atol=1e-6)
    assert np.isnan(undistorter.to_output([1e5, 0])).all()
    assert undistorter.output_size((640, 480)) == (640, 480)
    assert Undistorter(lens, projection="cylindrical").camera_matrix() is None


def test_a_file_and_its_options_mean_what_they_mean_to_the_command(lens, noise, tmp_path):
    file = tmp_path / "-[a,b] c.yaml"
    file.write_text(
        f"image_width: 320\nimage_height: 240\ncamera_matrix: {lens.matrix.ravel().tolist()}\n"
        f"distortion_coefficients: {[*lens.distortion.tolist(), 0]}\n"
    )
    image = noise(240, 320)
    options = {"fov": 50, "rotate": (-3, 2, 1), "antialias": False, "interp": "lanczos", "inverse": False}
    assert np.array_equal(Undistorter(file, **options)(image), Undistorter(lens, **options)(image))
    assert not np.array_equal(Undistorter(file, **options)(image), Undistorter(file, fov=50)(image))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_survives_pickling_and_a_fork(lens, noise):
    undistorter = Undistorter(lens, fov=50, backend="cpu")
    image = noise(240, 320, 3)
    expected = undistorter(image)
    assert np.array_equal(pickle.loads(pickle.dumps(undistorter))(image), expected)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not np.array_equal(undistorter(image), expected))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_copy_is_of_what_was_given_at_first(lens, noise):
    matrix = lens.matrix.copy()
    undistorter = Undistorter(
        undistort.Intrinsics(matrix, lens.distortion, (320.0, 240.0)), antialias=None, view="full"
    )
    matrix[0, 0] = 200
    image = noise(240, 320)
    assert np.array_equal(pickle.loads(pickle.dumps(undistorter))(image), Undistorter(lens, view="full")(image))
    assert np.array_equal(undistorter.valid_mask(), undistorter(np.full_like(image, 9)) > 0)


def test_memory_comes_back(lens, noise):
    def resident_mib():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20

    undistorter = Undistorter(lens, interp="nearest")
    batch = np.zeros((40, 240, 320, 4), np.float32) + 1
    before = resident_mib()
    for count in range(20, 41):  # 750 MiB in all.
        undistorter(batch[:count])
    assert resident_mib() - before < 300


def test_labels_keep_their_values_and_depth_follows_a_turned_axis(lens):
    labels = np.zeros((240, 320), np.uint8)
    labels[60:180, 80:240] = 23
    assert set(np.unique(Undistorter(lens, content="labels")(labels))) == {0, 23}
    assert len(np.unique(Undistorter(lens)(labels))) > 2

    turned = Undistorter(lens, content="depth", rotate=(10, 0, 0))
    depth = turned(np.full((240, 320), 2, np.float32))
    matrix, yaw = turned.camera_matrix(), np.radians(10)
    across = (np.arange(320) - matrix[0, 2]) / matrix[0, 0]
    assert depth[120] == pytest.approx(2 / (np.cos(yaw) - across * np.sin(yaw)), rel=1e-5)


def test_a_daemon_thread_in_a_call_lets_the_program_end():
    program = """if True:
        import threading, numpy, undistort
        correct = undistort.Undistorter(undistort.Intrinsics([99, 0, 50, 0, 99, 50, 0, 0, 1], None, None))
        is_working = threading.Event()
        def work():
            while True:
                correct(numpy.zeros((100, 100), "u1"))
                is_working.set()
        threading.Thread(target=work, daemon=True).start()
        is_working.wait()"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_other_threads_run_meanwhile(lens, noise):
    undistorter = Undistorter(lens, interp="lanczos", backend="cpu", threads=1)
    batch = noise(40, 240, 320, 3)

    def is_seen_half_done():
        out = np.zeros_like(batch)
        worker = threading.Thread(target=undistorter, args=[batch], kwargs={"out": out})
        worker.start()
        seen = False
        while worker.is_alive():
            seen |= bool(out[0, 120].any() and not out[-1, 120].any())
        return seen

    # A busy machine may give this thread no turn during one call. A call that held the GIL would never give it one.
    assert any(is_seen_half_done() for _ in range(200))


def test_importing_loads_neither_ffmpeg_nor_a_framework():
    program = "import undistort; print(open('/proc/self/maps').read())"
    libraries = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "libundistort_core" in libraries
    assert not any(name in libraries for name in ("libavcodec", "libSDL", "libtorch"))
    assert undistort.__version__


def test_a_camera_for_another_size_than_the_images_comes_with_a_warning(lens, noise):
    correct = undistort.Undistorter(lens)
    whole = correct.camera_matrix()
    correct(noise(120, 160))
    assert correct.camera_matrix((160, 120))[0, 0] == pytest.approx(whole[0, 0] / 2, rel=0.01)
    for ask in correct.camera_matrix, correct.valid_mask, lambda: correct.to_output([[1, 2]]):
        with pytest.warns(UserWarning, match=r"size=\(160, 120\)"):
            ask()
