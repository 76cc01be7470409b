"""Makes a COLMAP project with pycolmap, and judges its corrected copy.

colmap_oracle.py make FOLDER txt|bin SHRINK
colmap_oracle.py check FOLDER CORRECTED
"""

import pathlib
import sys

import numpy as np
import pycolmap

CAMERAS = {
    3: ("SIMPLE_RADIAL", 320, 240, [260, 163, 118, -0.15]),
    5: ("OPENCV", 400, 240, [300, 310, 195, 124, -0.2, 0.04, 0.002, -0.001]),
    9: ("OPENCV_FISHEYE", 320, 320, [210, 210, 160, 158, 0.03, -0.01, 0, 0]),
}


def write_picture(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert pycolmap.Bitmap.from_array(pixels.astype(np.uint8)).write(str(path))


def read_picture(path):
    return pycolmap.Bitmap.read(str(path), as_rgb=False).to_array().astype(float)


def pixel_centres(width, height):
    return np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)


def make(folder, form, shrink):
    """Each picture has a spot at each 2D point, and its mask a disc."""
    model = pycolmap.Reconstruction()
    for number, (name, width, height, params) in CAMERAS.items():
        camera = pycolmap.Camera(camera_id=number, model=name, width=width, height=height, params=params)
        model.add_camera_with_trivial_rig(camera)
    points = np.array([[x, y, 4.0] for x in (-1.3, 0, 1.3) for y in (-0.9, 0, 0.9)])
    random = np.random.default_rng(1)
    for number, camera_id in enumerate(2 * list(CAMERAS), 1):
        camera = model.cameras[camera_id]
        pose = pycolmap.Rigid3d(pycolmap.Rotation3d(random.normal(0, 0.02, 3)), random.normal(0, 0.05, 3))
        seen = camera.img_from_cam(pose * points)
        name = f"camera{camera_id}/{number}.png"
        image = pycolmap.Image(name=name, keypoints=seen, camera_id=camera_id, image_id=number)
        model.add_image_with_trivial_frame(image, pose)
        x, y = pixel_centres(camera.width // shrink, camera.height // shrink)
        distance = np.min([np.hypot(x - u, y - v) for u, v in seen / shrink], axis=0)
        write_picture(folder / "images" / name, np.rint(250 * np.exp(-(distance**2) / 4)))
        write_picture(folder / "masks" / f"{name}.png", np.where(distance < 5, 200, 7))
    for index, point in enumerate(points):
        model.add_point3D(point, pycolmap.Track([pycolmap.TrackElement(number, index) for number in model.images]))
    (folder / "sparse/0").mkdir(parents=True)
    (model.write_text if form == "txt" else model.write_binary)(str(folder / "sparse/0"))


def check(folder, corrected):
    before, after = (pycolmap.Reconstruction(str(root / "sparse/0")) for root in (folder, corrected))
    assert set(after.images) == set(before.images)
    assert after.compute_num_observations() == before.compute_num_observations() == 54
    for number, image in after.images.items():
        camera = image.camera
        assert camera.model.name == "PINHOLE"
        assert np.array_equal(image.cam_from_world().matrix(), before.images[number].cam_from_world().matrix())
        picture = read_picture(corrected / "images" / image.name)
        mask = read_picture(corrected / "masks" / f"{image.name}.png")
        assert picture.shape == mask.shape == (camera.height, camera.width)
        assert set(np.unique(mask)) - {0} == {7, 200}
        x, y = pixel_centres(camera.width, camera.height)
        for point in image.points2D:
            place = after.points3D[point.point3D_id].xyz
            assert np.array_equal(place, before.points3D[point.point3D_id].xyz)
            assert np.linalg.norm(image.project_point(place) - point.xy) < 1e-5
            spot = picture * (np.hypot(x - point.xy[0], y - point.xy[1]) < 7)
            centre = np.array([(spot * x).sum(), (spot * y).sum()]) / spot.sum()
            assert np.linalg.norm(centre - point.xy) < 0.1, (image.name, centre, point.xy)
            assert mask[int(point.xy[1]), int(point.xy[0])] == 200


if sys.argv[1] == "make":
    make(pathlib.Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
else:
    check(pathlib.Path(sys.argv[2]), pathlib.Path(sys.argv[3]))
