import numpy as np
import pytest

import undistort
from undistort import Undistorter, UsageError


def distance(got, expected):
    assert got.shape == expected.shape and got.dtype == expected.dtype
    return np.abs(got.astype(float) - expected).max()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_tensors_and_cupy_arrays_equal_numpys(torch, cupy, lens, noise, dtype):
    undistorter = Undistorter(lens, view="full", size=(208, 156), backend="cuda")
    shapes = [(240, 320), (240, 320, 2), (240, 320, 3), (5, 240, 320), (2, 240, 320, 4), (2, 3, 240, 320)]
    for shape in [*shapes, (249, 332, 3), (2, 3, 249, 332), (240, 320, 6)]:
        images = noise(*shape, dtype=dtype)
        expected = undistorter(images)
        on_gpu = undistorter(torch.from_numpy(images).cuda())
        assert on_gpu.is_cuda
        # Unaligned rows take the general kernel, whose positions may differ by 0.01 px on noise of full scale.
        assert distance(on_gpu.cpu().numpy(), expected) <= 3, shape
        assert distance(undistorter(cupy.asarray(images)).get(), on_gpu.cpu().numpy()) == 0
        assert distance(undistorter(torch.from_numpy(images)).numpy(), expected) == 0


def test_views_keep_their_order_and_need_no_copy(torch, lens, noise):
    undistorter = Undistorter(lens)
    batch = torch.from_numpy(noise(4, 4, 240, 320, dtype=np.float32)).cuda()
    expected = undistorter(batch)
    packed = batch.contiguous(memory_format=torch.channels_last)
    for view, wanted in (batch[::2, 1:], expected[::2, 1:]), (packed, expected):
        before = torch.cuda.memory_stats()["allocation.all.allocated"]
        got = undistorter(view)
        assert torch.cuda.memory_stats()["allocation.all.allocated"] == before + 1
        assert (got - wanted).abs().max() < 0.01
    assert undistorter(packed).is_contiguous(memory_format=torch.channels_last)


def test_work_keeps_its_place_on_the_current_stream(torch, cupy, lens):
    undistorter = Undistorter(lens)
    image = torch.zeros((240, 320, 3), dtype=torch.uint8, device="cuda")
    undistorter(image)
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(1_000_000_000)
        image.fill_(7)
        result = undistorter(image)
        assert not stream.query()
        assert result.min().item() == 7

        array = cupy.asarray(image)
        torch.cuda._sleep(1_000_000_000)
        image.fill_(9)
    with cupy.cuda.Stream.from_external(stream):
        result = undistorter(array)
        assert not stream.query()
        assert result.min().item() == 9


def test_a_call_can_be_captured_in_a_graph(torch, lens):
    undistorter = Undistorter(lens)
    image = torch.zeros((3, 240, 320), device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = undistorter(image)
    image.fill_(5)
    graph.replay()
    assert (result - 5).abs().max() < 1e-4


def test_what_cannot_be_done_is_refused(torch, lens):
    image = torch.zeros((240, 320), device="cuda")
    with pytest.raises(UsageError, match="gradient"):
        Undistorter(lens)(image.clone().requires_grad_())
    with torch.no_grad():
        assert Undistorter(lens)(image.clone().requires_grad_()).shape == image.shape
    with pytest.raises(UsageError):
        Undistorter(lens)(image, out=image.cpu())
    with pytest.raises(UsageError, match="CPU backend"):
        Undistorter(lens, backend="cpu")(image)
    with pytest.raises(TypeError, match="float32"):
        Undistorter(lens)(image.half())


@pytest.mark.parametrize(("codec", "decoder"), [("libx264", "nvdec"), ("mjpeg", "nvjpeg"), ("ffv1", "software")])
def test_frames_stay_on_the_gpu_however_far_the_stream_lags(torch, cupy, lens, clip, codec, decoder):
    file = clip("in.mkv", "-c:v", codec, "-vf", "loop=4:10")
    expected = np.stack([frame.image for frame in undistort.frames(file, lens, backend="cuda")])
    with torch.cuda.stream(torch.cuda.Stream()):
        frames = undistort.frames(file, lens, device="cuda")
        assert frames.decoder == decoder
        torch.cuda._sleep(500_000_000)
        images = torch.stack([frame.image for frame in frames])
        assert images.is_cuda
        assert distance(images.cpu().numpy(), expected) == 0
    assert distance(next(undistort.frames(file, lens, device="cuda:0", library="cupy")).image.get(), expected[0]) == 0
