"""PYTHONPATH=build/python python3 tests/bench/python_bench.py [arrays] [tensors] [frames VIDEO]

The Python module beside cv2.remap and torch's grid_sample, in microseconds a call, and beside cv2.VideoCapture.
"""

import itertools
import statistics
import sys
import time

import cv2
import numpy as np

import undistort

FILTERS = {"linear": (cv2.INTER_LINEAR, "bilinear"), "cubic": (cv2.INTER_CUBIC, "bicubic")}


def lens_for(width, height):
    matrix = np.array([[0.62 * width, 0, width / 2], [0, 0.62 * width, height / 2], [0, 0, 1]])
    return undistort.Intrinsics(matrix, np.array([-0.28, 0.09, 0, 0]), (width, height))


def maps_for(lens, kind=cv2.CV_32FC1):
    view = undistort.Undistorter(lens).camera_matrix()
    return cv2.initUndistortRectifyMap(lens.matrix, lens.distortion, None, view, lens.size, kind)


def median_us(call, inputs, seconds=0.2):
    times = []
    for image in itertools.cycle(inputs):
        start = time.perf_counter()
        call(image)
        times.append(time.perf_counter() - start)
        if len(times) > 6 and sum(times[2:]) > seconds:
            return 1e6 * statistics.median(times[2:])


def time_arrays(size, channels, interp, threads):
    cv2.setNumThreads(threads or -1)
    lens = lens_for(*size)
    images = [np.random.default_rng(k).integers(0, 256, (size[1], size[0], channels), np.uint8) for k in range(4)]
    out = np.empty_like(images[0])
    peer = min(
        median_us(lambda image, maps=maps: cv2.remap(image, *maps, FILTERS[interp][0], out), images)
        for maps in (maps_for(lens), maps_for(lens, cv2.CV_16SC2))
    )
    line = f"{size[0]}x{size[1]}x{channels} {interp}, {threads or 'all'} threads: cv2.remap {peer:.0f}"
    for backend in ["auto"] if threads else ["auto", "cuda"]:
        try:
            ours = median_us(undistort.Undistorter(lens, interp=interp, backend=backend, threads=threads), images)
            line += f", {backend} {ours:.0f} ({peer / ours:.1f}x)"
        except undistort.Error:
            line += ", no GPU"
    print(line)


def time_tensors(size, shape, dtype, interp):
    import torch

    lens = lens_for(*size)
    grid = torch.from_numpy(np.dstack(maps_for(lens)) * 2 / (np.array(size) - 1) - 1).float().cuda()[None]
    is_last = shape[-1] <= 4

    def grid_sample(images):
        batch = (images if images.ndim == 4 else images[None]).float()
        batch = batch.permute(0, 3, 1, 2) if is_last else batch
        result = torch.nn.functional.grid_sample(
            batch, grid.expand(len(batch), -1, -1, -1), FILTERS[interp][1], align_corners=True
        )
        result = result.permute(0, 2, 3, 1) if is_last else result
        return result.round_().clamp_(0, 255).to(torch.uint8) if dtype == "uint8" else result

    inputs = [(torch.rand(shape, device="cuda") * 255).to(getattr(torch, dtype)) for _ in range(8)]

    def timed(call):
        """With the GPU's work, and the host's share alone."""
        rounds = []
        for _ in range(7):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for images in inputs * 12:
                call(images)
            enqueued = time.perf_counter()
            torch.cuda.synchronize()
            rounds.append((time.perf_counter() - start, enqueued - start))
        return np.median(rounds, axis=0) * 1e6 / 96

    (ours, host), (peer, _) = timed(undistort.Undistorter(lens, interp=interp)), timed(grid_sample)
    print(f"{shape} {dtype} {interp}: grid_sample {peer:.0f}, ours {ours:.1f} ({peer / ours:.1f}x), host {host:.1f}")


def time_frames(video):
    import torch

    capture = cv2.VideoCapture(video)
    lens = lens_for(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    maps = maps_for(lens)

    def opencv():
        while (frame := capture.read()[1]) is not None:
            yield cv2.remap(frame, *maps, cv2.INTER_CUBIC)

    torch.zeros(1, device="cuda")
    for name, frames in {
        "OpenCV": lambda: itertools.islice(opencv(), 100),
        "frames to NumPy": lambda: itertools.islice(undistort.frames(video, lens), 600),
        "frames on the GPU": lambda: undistort.frames(video, lens, device="cuda"),
    }.items():
        start = time.perf_counter()
        count = sum(1 for _ in frames())
        torch.cuda.synchronize()
        print(f"{name}: {count} frames, {count / (time.perf_counter() - start):.0f} fps")


if __name__ == "__main__":
    if "arrays" in sys.argv:
        for case in itertools.product([(640, 480), (1920, 1080), (3072, 2048)], [1, 3], FILTERS, [1, None]):
            time_arrays(*case)
    if "tensors" in sys.argv:
        for size, batch in ((640, 480), ()), ((3072, 2048), ()), ((1226, 370), ()), ((224, 224), (64,)):
            for dtype, interp in itertools.product(["uint8", "float32"], FILTERS):
                for shape in (*batch, size[1], size[0], 3), (*batch, 3, size[1], size[0]):
                    time_tensors(size, shape, dtype, interp)
    if "frames" in sys.argv:
        time_frames(sys.argv[-1])
