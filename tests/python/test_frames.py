import multiprocessing
import struct
import subprocess

import numpy as np
import pytest

import undistort

NO_LENS = undistort.Intrinsics([[260, 0, 150], [0, 250, 110], [0, 0, 1]], [0, 0, 0, 0], (320, 240))


def decoded(file, pixel_format, *shape):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", file, "-pix_fmt", pixel_format, "-f", "rawvideo", "-"]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, np.uint8).reshape(-1, *shape)


def test_frames_are_the_videos_own_corrected_with_their_times(lens, clip):
    file = clip("in.mkv", "-c:v", "ffv1", "-pix_fmt", "bgr0")
    expected = undistort.Undistorter(lens)(decoded(file, "rgb24", 240, 320, 3)).astype(int)
    frames = undistort.frames(file, lens, start=0.1, every=3)
    assert (frames.size, frames.rate) == ((320, 240), pytest.approx(25 / 3))
    images, times = zip(*frames, strict=True)
    assert times == pytest.approx([0.12, 0.24, 0.36])
    assert np.abs(np.stack(images) - expected[3::3]).max() <= 1
    assert list(frames) == []

    planar = next(undistort.frames(file, lens, pixel_format="rgbpf32")).image
    assert np.abs(planar.transpose(1, 2, 0) * 255 - expected[0]).max() <= 1


def test_a_turned_video_comes_upright_with_its_camera(clip):
    plain = clip("plain.mp4", "-pix_fmt", "gray", "-color_range", "pc")
    turned = plain.with_name("turned.mp4")
    data = bytearray(plain.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = bytes.fromhex("00000000 00010000 00000000 ffff0000 00000000")
    turned.write_bytes(data)
    frames = undistort.frames(turned, NO_LENS, view="same", pixel_format="gray")
    assert frames.size == (240, 320)
    assert np.array_equal(next(frames).image, decoded(turned, "gray", 320, 240)[0])
    np.testing.assert_allclose(frames.camera_matrix, [[250, 0, 129], [0, 260, 150], [0, 0, 1]])


@pytest.mark.parametrize("entries", [(-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0)])
def test_a_mirrored_video_comes_as_a_player_shows_it(clip, entries):
    file = clip("in.mp4", "-pix_fmt", "gray", "-color_range", "pc")
    data = bytearray(file.read_bytes())
    a, b, c, d = entries
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    file.write_bytes(data)
    frames = undistort.frames(file, NO_LENS, view="same", pixel_format="gray")
    assert np.array_equal(next(frames).image, decoded(file, "gray", *frames.size[::-1])[0])
    centre = np.array([[a, c], [b, d]]) @ [150 - 159.5, 110 - 119.5] + (np.array(frames.size) - 1) / 2
    np.testing.assert_allclose(frames.camera_matrix[:2, 2], centre)


def test_a_sequence_keeps_its_clock_and_can_be_closed(lens, clip):
    with undistort.frames(clip("%d.png"), lens, start=0.5, rate=10) as frames:
        assert [next(frames).time, next(frames).time] == pytest.approx([0.5, 0.6])
    assert list(frames) == []


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_open_its_own(lens, clip):
    file = clip("in.mp4")
    held = [undistort.frames(file, lens)]

    def child_work():
        with pytest.raises(undistort.Error, match="fork"):
            next(held[0])
        held[0] = undistort.frames(file, lens)
        assert len(list(held[0])) == 10

    child = multiprocessing.get_context("fork").Process(target=child_work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert len(list(held[0])) == 10


def test_damage_is_raised_after_all_that_could_be_saved(lens, clip):
    file = clip("in.mkv", "-c:v", "mjpeg")
    file.write_bytes(file.read_bytes()[:-20000])
    saved = []
    with pytest.raises(undistort.Error, match="damaged"):
        saved.extend(undistort.frames(file, lens))
    assert 0 < len(saved) < 10


def test_mistakes_are_raised_by_the_call(lens, clip, tmp_path):
    with pytest.raises(undistort.Error, match="No such file"):
        undistort.frames(tmp_path / "missing.mp4", lens)
    file = clip("in.mp4")
    for wrong in {"device": "tpu"}, {"pixel_format": "nv12"}, {"every": 0}, {"device": "cuda", "library": "numpy"}:
        with pytest.raises(undistort.UsageError):
            undistort.frames(file, lens, **wrong)


def test_a_video_of_labels_keeps_its_values(lens, clip):
    file = clip("in.mkv", "-vf", "format=gray,geq=lum='7*gt(X,150)+16*gt(Y,100)'", "-c:v", "ffv1")
    assert set(np.unique(next(undistort.frames(file, lens, pixel_format="gray")).image)) == {0, 7, 16, 23}
    assert len(np.unique(next(undistort.frames(file, lens, pixel_format="gray", content="picture")).image)) > 4


def test_a_track_and_a_matrix_can_be_chosen(clip):
    graph = "split[a][b];[b]drawbox=c=0x8040c0:t=fill[c]"
    file = clip("in.mkv", "-filter_complex", graph, "-map", "[a]", "-map", "[c]", "-c:v", "ffv1")
    usual = next(undistort.frames(file, NO_LENS, track=1)).image
    assert np.abs(usual.astype(int) - [0x80, 0x40, 0xC0]).max() <= 2
    other = next(undistort.frames(file, NO_LENS, track=1, matrix="bt709")).image
    assert np.abs(other.astype(int) - usual).max() > 4
    with pytest.raises(undistort.UsageError, match="has no video track 2"):
        undistort.frames(file, NO_LENS, track=2)
