#include "tests/config/fixtures.h"
#include "warp/view/camera_mapping.h"
#include "warp/view/coverage.h"

namespace undistort::test {
namespace {

std::filesystem::path real_calibration(const std::string& name) { return shared_path("calibrations") / name; }

TEST(RealFiles, EveryCameraReadsAndGivesASoundCrop) {
  SKIP_WITHOUT_SHARED("more-calibrations");
  int files = 0;
  std::vector<std::filesystem::path> paths;
  for (const char* folder : {"calibrations", "more-calibrations"})
    std::ranges::copy(std::filesystem::recursive_directory_iterator(shared_path(folder)), std::back_inserter(paths));
  for (const std::filesystem::path& path : paths) {
    if (std::filesystem::is_directory(path) || path.extension() == ".md" || path.stem() == "stereo-14coef-extrinsics")
      continue;
    SCOPED_TRACE(path);
    ++files;
    const Calibration calibration = read_calibration({&path, 1});
    for (const CameraRecord& record : calibration.cameras) {
      if (record.is_alternative) continue;
      const bool is_open = record.lens.model.empty() && record.lens.coefficients.size() == 4;
      const Rig rig(
          {calibration.origin, calibration.format, {record}},
          {.model = is_open ? ModelChoice::fisheye : ModelChoice::from_file, .view = {.framing = Framing::crop}});
      const Vec2 middle = record.fits_any_size ? Vec2{400, 400} : record.matrix.offset;
      const Eye eye =
          rig.eye(record.size.value_or(Size{2 * static_cast<int>(middle.x), 2 * static_cast<int>(middle.y)}));
      const Coverage shares = coverage(eye, 40);
      EXPECT_EQ(shares.fill, 0);
      EXPECT_GT(shares.kept, 0.15);
      for (const Vec2 pixel : border_pixels(eye.view.camera.size(), 97)) {
        const Vec2 source = eye.source_from_output(pixel);
        EXPECT_THAT(eye.source_from_output(reversed(eye).source_from_output(source)), is_near(source, 1e-6));
      }
    }
  }
  EXPECT_GE(files, 76);
}

TEST(RealFiles, MetashapeAgreesWithItsOwnExportForOpenCv) {
  SKIP_WITHOUT_SHARED("calibrations");
  const Camera own = Rig({real_calibration("metashape/frame-35mm.xml")}).camera().camera;
  const Camera exported = Rig({real_calibration("opencv/metashape-export-35mm.xml")}).camera().camera;
  for (const Vec2 pixel : border_pixels(own.size(), 500))
    EXPECT_THAT(own.project(exported.unproject(pixel)), is_near(pixel, 1e-4));
}

TEST(RealFiles, TwoToolsAgreeOnTheEurocRig) {
  SKIP_WITHOUT_SHARED("calibrations");
  const Eye basalt = Rig({.calibration = real_calibration("basalt/euroc-ds.json"), .stereo = Stereo::right}).eye({});
  const Eye euroc = Rig({.calibration = real_calibration("euroc/cam0-sensor.yaml"),
                         .second_calibration = real_calibration("euroc/cam1-sensor.yaml"),
                         .stereo = Stereo::right})
                        .eye({});
  EXPECT_NEAR(basalt.view.translation.x, -0.110, 0.001);
  EXPECT_NEAR(euroc.view.translation.x, -0.110, 0.001);
  EXPECT_THAT(basalt.source.project({0.5, 0.3, 1}), is_near(euroc.source.project({0.5, 0.3, 1}), 2));
}

TEST(RealFiles, KittisPosesAgreeWithItsRectifiedBaseline) {
  SKIP_WITHOUT_SHARED("calibrations");
  GeometrySettings settings{
      .calibration = real_calibration("kitti/calib_cam_to_cam.txt"), .camera = "00,01", .stereo = Stereo::right};
  const double own = Rig(settings).eye({}).view.translation.x;
  settings.view.framing = Framing::crop;
  EXPECT_NEAR(Rig(settings).eye({}).view.translation.x, own, 1e-4);
}

struct KnownPair {
  const char* file;
  const char* cameras;
  Vec3 second_position;  // From the maker's description of the device.
  double tolerance;
};

TEST(RealFiles, PairsHaveTheirKnownGeometry) {
  SKIP_WITHOUT_SHARED("more-calibrations");
  for (const KnownPair& pair : std::vector<KnownPair>{
           {"calibrations/kitti/calib_cam_to_cam.txt", "02,03", {0.5327, 0, 0}, 0.01},
           {"calibrations/basalt/t265-kb4.json", "0,1", {0.064, 0, 0}, 0.002},
           {"calibrations/basalt/tumvi-512-eucm.json", "0,1", {0.101, 0, 0}, 0.003},
           {"calibrations/kalibr/pinhole-equi-stereo-imucam-hilti.yaml", "1,0", {0.108, 0, 0}, 0.003},
           {"more-calibrations/okvis-euroc.yaml", "0,1", {0.110, 0, 0}, 0.002},
           {"more-calibrations/zed-sn1010.conf", "left-hd,right-hd", {120, 0, 0}, 1},
           {"more-calibrations/k4a.json", "depth,color", {0.032, 0, 0}, 0.006}}) {
    const std::filesystem::path path = shared_path(pair.file);
    const std::vector<ChosenCamera> two =
        choose_cameras(read_calibration({&path, 1}), {.camera = pair.cameras, .stereo = Stereo::left});
    const Vec3 position = second_camera_position({.cameras = {two[0].record, two[1].record}});
    EXPECT_LT(norm(position - pair.second_position), pair.tolerance) << path;
  }
}

TEST(RealFiles, DivergedProjectionMatricesAreRefused) {
  SKIP_WITHOUT_SHARED("calibrations");
  for (const char* name : {"ros/fisheye-labelled-plumb-bob.yaml", "ros-ini/ost-stereo-fisheye-4coef.txt"}) {
    const Rig rig({.calibration = real_calibration(name), .camera = "0", .model = ModelChoice::fisheye});
    EXPECT_THAT(refusal([&] { rig.eye({}); }), HasSubstr("--view crop")) << name;
  }
}

}  // namespace
}  // namespace undistort::test
