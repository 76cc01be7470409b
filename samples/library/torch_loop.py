"""torch_loop.py VIDEO CALIBRATION: corrected frames go from the decoder to a model without leaving the GPU."""

import sys

import torch

import undistort

device = "cuda" if torch.cuda.is_available() else "cpu"
model = torch.nn.AdaptiveAvgPool2d(1)
for image, time in undistort.frames(sys.argv[1], sys.argv[2], device=device, library="torch", pixel_format="rgbpf32"):
    print(f"{time:.3f} s: mean colour {model(image).flatten().tolist()}")
