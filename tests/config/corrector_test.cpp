#include "config/corrector.h"

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "config/map_file.h"
#include "tests/config/fixtures.h"
#include "tests/support/mappings.h"
#include "warp/view/coverage.h"

namespace undistort::test {
namespace {

const std::string ros_rectification =
    "rectification_matrix: [0.9998, -0.02, 0, 0.02, 0.9998, 0, 0, 0, 1]\n"
    "projection_matrix: [380, 0, 318, 0, 0, 380, 242, 0, 0, 0, 1, 0]\n";

class CorrectorTest : public testing::Test {
 protected:
  Corrector corrector(GeometrySettings settings = {}, const std::string& text = plain_ros) {
    settings.calibration = folder.write("cal.yaml", text);
    return Corrector(settings);
  }
  static Vec2 source_of(const Correction& correction, Vec2 pixel) {
    return position_of(*correction.mappings.at(0), pixel);
  }
  static ChosenCamera output_camera(const Correction& correction, std::size_t index = 0) {
    return chosen_from(correction.camera_files.at(index).text);
  }

  TempDir folder;
  const FrameShape vga{{640, 480}};
};

TEST_F(CorrectorTest, AFilesOwnViewIsOpenCvs) {
  const Correction correction = corrector({}, plain_ros + ros_rectification).fit(vga);
  cv::Mat map, unused;
  cv::initUndistortRectifyMap(cv::Matx33d(400, 0, 325, 0, 410, 236, 0, 0, 1), plain_lens.coefficients,
                              cv::Matx33d(0.9998, -0.02, 0, 0.02, 0.9998, 0, 0, 0, 1),
                              cv::Matx33d(380, 0, 318, 0, 380, 242, 0, 0, 1), {640, 480}, CV_32FC2, map, unused);
  for (const Vec2 pixel : border_pixels(vga.size, 50)) {
    const auto expected = map.at<cv::Vec2f>(static_cast<int>(pixel.y), static_cast<int>(pixel.x));
    EXPECT_THAT(source_of(correction, pixel), is_near({expected[0], expected[1]}, 1e-4));
  }
  EXPECT_NEAR(correction.focal_ratio.value(), 380.0 / 400, 1e-12);
}

TEST_F(CorrectorTest, AnUnsoundOwnViewIsRefusedUnlessItIsAskedFor) {
  for (const char* focal : {"60", "42122"}) {
    const std::string text = plain_ros + replaced(ros_rectification, "380", focal);
    EXPECT_THAT(refusal([&] { corrector({}, text).fit(vga); }), AllOf(HasSubstr("cal.yaml"), HasSubstr("--view crop")));
    EXPECT_NO_THROW(corrector({.view = {.framing = Framing::crop}}, text).fit(vga));
    EXPECT_EQ(output_camera(corrector({.view_file = folder / "cal.yaml"}, text).fit(vga)).camera.focal_length().x,
              std::stod(focal));
  }
}

TEST_F(CorrectorTest, NoDistortionIsTheIdentityAtAnyScaleAndWidth) {
  const std::string wide =
      replaced(replaced(plain_ros, "-0.2, 0.05, 0.002, -0.001", "0, 0, 0, 0"), "400, 0, 325", "100.1, 0, 325.3");
  for (const FrameShape frame : {vga, {{1000, 750}}, {{240, 320}, 1}}) {
    const Correction correction = corrector({}, wide).fit(frame);
    for (const Vec2 pixel : border_pixels(frame.size, 7)) ASSERT_EQ(source_of(correction, pixel), pixel);
  }
}

TEST_F(CorrectorTest, AnotherAspectRatioIsCroppedOrStretchedAsTold) {
  const auto camera_for = [](AspectChange change) {
    return Rig(parsed(plain_ros), {.aspect_change = change}).eye(Size{1280, 720}).source;
  };
  EXPECT_EQ(camera_for(AspectChange::cropped).matrix(), camera_matrix(800, 820, 650.5, 472.5 - 120));
  EXPECT_EQ(camera_for(AspectChange::stretched).matrix(), camera_matrix(800, 615, 650.5, 354.25));
  EXPECT_NO_THROW(corrector().fit({{854, 640}}));
  EXPECT_THAT(refusal([&] { corrector().fit({{640, 488}}); }), HasSubstr("--aspect-change"));
  EXPECT_THAT(refusal([&] { corrector().fit({{480, 640}}); }), HasSubstr("--aspect-change"));
}

const std::string full_hd =
    "image_width: 1920\nimage_height: 1080\nK: [1200, 0, 950, 0, 1200, 545, 0, 0, 1]\nD: [-0.2, 0.05, 0, 0, 0]\n";

TEST_F(CorrectorTest, SizesRoundedForACodecAreFilledFromEdgeToEdge) {
  const Corrector plain = corrector({}, full_hd);
  const Corrector stretched = corrector({.aspect_change = AspectChange::stretched}, full_hd);
  for (const Size size : {Size{848, 480}, {854, 480}, {864, 480}, {1366, 768}, {426, 240}, {2704, 1520}, {960, 544}}) {
    EXPECT_EQ(plain.eye(size).source.matrix(), stretched.eye(size).source.matrix()) << to_string(size);
    EXPECT_EQ(plain.fit({{size.height, size.width}, 1}).output_size(), (Size{size.height, size.width}));
    EXPECT_EQ(plain.refit({{1920, 1080}}, {size}).mappings[0]->source_size(), size);
  }
  const Corrector cropped = corrector({.aspect_change = AspectChange::cropped}, full_hd);
  EXPECT_THAT(cropped.eye(Size{848, 480}).source.focal_length(), is_near({1600.0 / 3, 1600.0 / 3}, 1e-9));
  for (const Size size : {Size{1920, 1200}, {2048, 1080}, {1998, 1080}, {800, 480}, {1280, 736}, {640, 480}}) {
    EXPECT_THAT(refusal([&] { plain.fit({size}); }), HasSubstr("--aspect-change")) << to_string(size);
  }
}

TEST_F(CorrectorTest, ACodecsPaddingMovesNoPixel) {
  const Corrector plain = corrector({.view = {.framing = Framing::same}}, full_hd);
  for (const int turns : {0, 1, 3}) {
    const Corrector fitted = turns == 0
                                 ? plain
                                 : corrector({.view = {.framing = Framing::same}},
                                             "image_width: 1080\nimage_height: 1920\n"
                                             "K: [1200, 0, 545, 0, 1200, 950, 0, 0, 1]\nD: [-0.2, 0, 0, 0, 0]\n");
    const Vec2 source = source_of(fitted.fit({{1920, 1080}, turns}), {90, 900});
    EXPECT_THAT(source_of(fitted.fit({{1920, 1088}, turns}), {90, 900}), is_near(source, 1e-9));
    const Correction later = fitted.refit({{1920, 1088}, turns}, {{1920, 1080}, turns});
    EXPECT_THAT(source_of(later, {90, 900}), is_near(source, 1e-9));
    EXPECT_EQ(later.mappings[0]->source_size(), (Size{1920, 1080}));
  }
  const Corrector resized = corrector({.aspect_change = AspectChange::stretched}, full_hd);
  EXPECT_NEAR(resized.eye(Size{1920, 1088}).source.focal_length().y, 1200.0 * 1088 / 1080, 1e-9);
}

TEST_F(CorrectorTest, InverseUndoesFramesOfARoundedSize) {
  for (const std::string& text : {full_hd, full_hd + "P: [1100, 0, 950, 0, 0, 1100, 545, 0, 0, 0, 1, 0]\n"}) {
    for (const FrameShape frame : {FrameShape{{848, 480}}, {{480, 848}, 1}, {{1920, 1088}}, {{1088, 1920}, 3}}) {
      const Correction back = corrector({.inverse = true}, text).fit(frame);
      EXPECT_EQ(back.output_size(), frame.size);
      EXPECT_THAT(source_of(back, source_of(corrector({}, text).fit(frame), {100, 120})), is_near({100, 120}, 1e-6));
    }
    const ViewOptions view{.size = Size{848, 480}};
    const Vec2 source = source_of(corrector({.view = view}, text).fit({{1920, 1080}}), {100, 120});
    EXPECT_THAT(source_of(corrector({.view = view, .inverse = true}, text).fit({*view.size}), source),
                is_near({100, 120}, 1e-6));
  }
}

TEST_F(CorrectorTest, InverseTakesAViewThatWasCodedAtARoundedSize) {
  const Correction forward = corrector({}, full_hd).fit({{1920, 1080}});
  const Corrector back =
      corrector({.view_file = folder.write("out.camera.yaml", forward.camera_files[0].text), .inverse = true}, full_hd);
  const Vec2 source = source_of(forward, {239.5, 107.5});
  EXPECT_THAT(source_of(back.fit({{1920, 1088}}), source), is_near({239.5, 107.5}, 1e-6));
  EXPECT_THAT(source_of(back.fit({{848, 480}}), source), is_near({105.5, 47.5}, 1e-6));
}

TEST_F(CorrectorTest, ACalibrationWithNoSizeTakesTheFramesIfTheyFit) {
  const Corrector sizeless = corrector({}, replaced(plain_ros, "image_", "x"));
  EXPECT_EQ(source_of(sizeless.fit(vga), {9, 9}), source_of(corrector().fit(vga), {9, 9}));
  EXPECT_EQ(sizeless.fit({{480, 640}, 1}).output_size(), (Size{480, 640}));
  for (const Size size : {Size{1280, 960}, Size{800, 600}, Size{320, 240}}) {
    EXPECT_THAT(refusal([&] { sizeless.fit({size}); }), HasSubstr("--calibration-size"));
  }
}

TEST_F(CorrectorTest, TurnsTheCalibrationOnlyIfTheStoredFrameDoesNotFit) {
  const Correction upright = corrector().fit(vga);
  const Vec2 shown = source_of(upright, {100, 50});
  const Correction clockwise = corrector().fit({{480, 640}, 1});
  EXPECT_THAT(source_of(clockwise, {50, 539}), is_near({shown.y, 639 - shown.x}, 1e-9));
  EXPECT_THAT(source_of(corrector().fit({{480, 640}, 3}), {429, 100}), is_near({479 - shown.y, shown.x}, 1e-9));
  EXPECT_EQ(source_of(corrector().fit({{640, 480}, 1}), {100, 50}), shown);

  const Vec2 focal = output_camera(upright).camera.focal_length();
  EXPECT_EQ(output_camera(clockwise).camera.matrix(), camera_matrix(focal.y, focal.x, 236, 639 - 325));
  EXPECT_EQ(output_camera(clockwise).camera.size(), (Size{480, 640}));
}

TEST_F(CorrectorTest, ASizeChangeKeepsTheView) {
  const Corrector fitted = corrector();
  const Correction first = fitted.fit(vga);
  const Correction smaller = fitted.refit(vga, {{320, 240}});
  EXPECT_EQ(smaller.output_size(), vga.size);
  EXPECT_EQ(smaller.camera_files[0].text, first.camera_files[0].text);
  for (const Vec2 pixel : border_pixels(vga.size, 1)) {
    const Vec2 position = source_of(smaller, pixel);
    ASSERT_THAT(position, is_near(source_of(first, pixel) * 0.5 - Vec2{0.25, 0.25}, 1e-9));
    ASSERT_TRUE(is_inside(position, {320, 240}, -smaller.mappings[0]->source_margin()));
  }
  EXPECT_THAT(refusal([&] { fitted.refit(vga, {{320, 180}}); }), HasSubstr("--aspect-change"));
}

TEST_F(CorrectorTest, TheCameraFileGivesTheSameViewAndUndoesIt) {
  for (std::size_t p = 0; p < projection_names.size(); ++p) {
    SCOPED_TRACE(projection_names[p]);
    const Correction forward =
        corrector({.view = {.projection = static_cast<Projection>(p), .size = Size{500, 200}}}).fit(vga);
    EXPECT_EQ(output_camera(forward).camera.lens().is_pinhole(), p == 0);
    EXPECT_EQ(output_camera(forward).record.view.has_value(), p == 0);
    const std::filesystem::path file = folder.write("out.camera.yaml", forward.camera_files[0].text);
    EXPECT_EQ(source_of(corrector({.view_file = file}).fit(vga), {7, 9}), source_of(forward, {7, 9}));
    const Correction back = corrector({.view_file = file, .inverse = true}).fit({{500, 200}});
    EXPECT_EQ(back.output_size(), vga.size);
    EXPECT_THAT(source_of(back, source_of(forward, {7, 9})), is_near({7, 9}, 1e-6));
  }
}

TEST_F(CorrectorTest, InverseUndoesTheSameOptionsAndDescribesTheRealCamera) {
  for (const std::string& text : {plain_ros, plain_ros + ros_rectification}) {
    for (const FrameShape frame : {vga, {{320, 240}}, {{480, 640}, 3}}) {
      for (const Framing framing : {Framing::automatic, Framing::full, Framing::same}) {
        const ViewOptions view{.framing = framing, .direction = {2, -3, 4}};
        const Vec2 source = source_of(corrector({.view = view}, text).fit(frame), {100, 120});
        EXPECT_THAT(source_of(corrector({.view = view, .inverse = true}, text).fit(frame), source),
                    is_near({100, 120}, 1e-6));
      }
    }
  }
  expect_vga_camera(corrector({.inverse = true}).fit(vga).camera_files[0].text);
}

TEST_F(CorrectorTest, InverseTakesTheDirectionAndTurnFromTheCameraFile) {
  for (const std::string& text : {plain_ros, plain_ros + ros_rectification}) {
    for (const FrameShape frame : {vga, {{480, 640}, 1}, {{480, 640}, 3}}) {
      for (const Projection projection : {Projection::pinhole, Projection::equidistant}) {
        const Correction forward =
            corrector({.view = {.projection = projection, .direction = {2, -3, 4}}}, text).fit(frame);
        GeometrySettings back;
        back.view_file = folder.write("out.camera.yaml", forward.camera_files[0].text);
        back.inverse = true;
        EXPECT_THAT(source_of(corrector(back, text).fit(frame), source_of(forward, {100, 120})),
                    is_near({100, 120}, 1e-6));
      }
    }
  }
}

TEST_F(CorrectorTest, InverseUndoesASizeOfAnotherShape) {
  const ViewOptions view{.size = Size{900, 500}};
  const Correction back = corrector({.view = view, .inverse = true}).fit({*view.size});
  EXPECT_EQ(back.output_size(), vga.size);
  EXPECT_THAT(source_of(back, source_of(corrector({.view = view}).fit(vga), {100, 120})), is_near({100, 120}, 1e-6));
}

TEST_F(CorrectorTest, InverseUndoesAChangeOfAspect) {
  for (const std::string& text : {plain_ros, plain_ros + ros_rectification}) {
    for (const AspectChange change : {AspectChange::cropped, AspectChange::extended, AspectChange::stretched}) {
      for (const FrameShape frame : {FrameShape{{640, 360}}, {{360, 640}, 1}}) {
        GeometrySettings settings;
        settings.aspect_change = change;
        const Vec2 source = source_of(corrector(settings, text).fit(frame), {100, 120});
        settings.inverse = true;
        settings.view.size = Size{640, 360};
        EXPECT_THAT(source_of(corrector(settings, text).fit(frame), source), is_near({100, 120}, 1e-6));
      }
    }
  }
}

TEST_F(CorrectorTest, TheCameraFileOfTurnedFramesRepeatsAndUndoesTheirView) {
  for (const int turns : {1, 3}) {
    for (const Projection projection : {Projection::pinhole, Projection::equidistant}) {
      for (const Size size : {Size{640, 480}, {300, 300}, {500, 200}, {200, 500}}) {
        const FrameShape frame{{480, 640}, turns};
        const Correction forward =
            corrector({.view = {.projection = projection, .size = size, .direction = {2, -3, 4}}}).fit(frame);
        const std::filesystem::path file = folder.write("out.camera.yaml", forward.camera_files[0].text);
        const Vec2 source = source_of(forward, {100, 120});
        EXPECT_THAT(source_of(corrector({.view_file = file}).fit(frame), {100, 120}), is_near(source, 1e-6));
        // Frames that another program has turned upright give the picture as it was shown.
        EXPECT_EQ(corrector({.view_file = file}).fit(vga).output_size(), size);
        const Correction back = corrector({.view_file = file, .inverse = true}).fit({forward.output_size(), turns});
        EXPECT_EQ(back.output_size(), frame.size);
        EXPECT_THAT(source_of(back, source), is_near({100, 120}, 1e-6));
      }
    }
  }
}

TEST_F(CorrectorTest, InverseTakesASizeAsItWasShownOrElseAsksForTheCameraFile) {
  const ViewOptions view{.size = Size{900, 500}};
  const Vec2 source = source_of(corrector({.view = view}).fit({{480, 640}, 1}), {100, 120});
  EXPECT_THAT(source_of(corrector({.view = view, .inverse = true}).fit({{500, 900}, 1}), source),
              is_near({100, 120}, 1e-6));
  const Corrector square = corrector({.view = {.size = Size{300, 300}}, .inverse = true});
  EXPECT_THAT(refusal([&] { square.fit({{300, 300}, 1}); }), HasSubstr("give their camera file"));
}

TEST_F(CorrectorTest, EitherCameraFileOfAPairUndoesItsOwnRectification) {
  GeometrySettings settings;
  settings.second_calibration =
      folder.write("right.yaml", plain_ros + replaced(ros_rectification, "318, 0", "318, -38"));
  const std::string left = plain_ros + replaced(ros_rectification, "0.9998, -0.02, 0, 0.02, 0.9998, 0, 0, 0, 1",
                                                "1, 0, 0, 0, 0.96, -0.28, 0, 0.28, 0.96");
  settings.view_file = folder / "cal.yaml";
  settings.stereo = Stereo::side_by_side;
  const Correction forward = corrector(settings, left).fit({{1280, 480}});
  settings.inverse = true;
  for (const CameraFile& file : forward.camera_files) {
    settings.view_file = folder.write("out.camera.yaml", file.text);
    const Correction back = corrector(settings, left).fit({{1280, 480}});
    for (const std::size_t eye : {0, 1}) {
      const Vec2 source = position_of(*forward.mappings[eye], {300, 200});
      EXPECT_THAT(position_of(*back.mappings[eye], source), is_near({300, 200}, 0.01));
    }
  }
}

TEST_F(CorrectorTest, AnStMapIsTurnedToFitAsACalibrationIs) {
  GeometrySettings settings{.map = folder.write("st.exr", "")};
  settings.read_map_picture = [](const std::filesystem::path&) {
    return StoredMap{{640, 480}, std::vector(2UL * 640 * 480, 0.25F), true};
  };
  const Correction turned = Corrector(settings).fit({{480, 640}, 1});
  EXPECT_EQ(turned.output_size(), (Size{480, 640}));
  EXPECT_THAT(source_of(turned, {0, 1}), is_near({359.5, 479.5}, 1e-4));
}

TEST_F(CorrectorTest, AViewThatFacesAwayIsRefused) {
  EXPECT_THAT(refusal_of(plain_ros, {.view = {.framing = Framing::full, .direction = {180, 0, 0}}}),
              HasSubstr("--rotate turns the view away"));
}

TEST_F(CorrectorTest, APairGivesTheSameViewsApartAndSideBySide) {
  const std::string right = replaced(plain_ros, "325", "315") + replaced(ros_rectification, "318, 0", "318, -38");
  for (const Framing framing : {Framing::automatic, Framing::crop, Framing::full}) {
    const auto fit = [&](Stereo stereo, Size size) {
      return corrector({.second_calibration = folder.write("right.yaml", right),
                        .view = {.framing = framing},
                        .stereo = stereo},
                       plain_ros + ros_rectification)
          .fit({size});
    };
    const Correction both = fit(Stereo::side_by_side, {1280, 480});
    EXPECT_EQ(both.output_size(), (Size{1280, 480}));
    EXPECT_EQ(both.camera_files.at(0).suffix, ".left.camera.yaml");
    EXPECT_EQ(both.camera_files.at(0).text, fit(Stereo::left, vga.size).camera_files.at(0).text);
    EXPECT_EQ(both.camera_files.at(1).text, fit(Stereo::right, vga.size).camera_files.at(0).text);
    EXPECT_EQ(position_of(*both.mappings.at(1), {5, 5}), source_of(fit(Stereo::right, vga.size), {5, 5}));
    EXPECT_EQ(output_camera(both, 0).camera.matrix(), output_camera(both, 1).camera.matrix());
    EXPECT_NEAR(output_camera(both, 1).record.view->translation.x, -0.1, 1e-6);
  }
}

TEST_F(CorrectorTest, APairInTheWrongOrderIsRefused) {
  const GeometrySettings settings{.second_calibration = folder.write("left.yaml", plain_ros + ros_rectification),
                                  .stereo = Stereo::left};
  EXPECT_THAT(refusal([&] { corrector(settings, plain_ros + replaced(ros_rectification, "318, 0", "318, -38")); }),
              HasSubstr("give the left one first"));
}

TEST_F(CorrectorTest, ExtendedFramesHoldTheCalibratedPictureInTheirMiddle) {
  const Camera camera = corrector({.aspect_change = AspectChange::extended}).eye(Size{320, 320}).source;
  EXPECT_EQ(camera.focal_length(), (Vec2{200, 205}));
  EXPECT_EQ(camera.principal_point(), (Vec2{162.25, 157.75}));
}

TEST_F(CorrectorTest, FramesOfAnotherShapeGetTheirLikelyCause) {
  EXPECT_THAT(refusal([&] { corrector().fit({{480, 640}}); }), HasSubstr("turned"));
  EXPECT_THAT(refusal([&] { corrector().fit({{1280, 480}}); }), HasSubstr("side by side"));
  EXPECT_THAT(refusal_of(plain_ros, {.calibration_size = Size{320, 180}}), HasSubstr("not that of the frames"));
}

TEST_F(CorrectorTest, AnExportedMapKnowsItsSourcesSize) {
  const Corrector stored({.map = folder.write("map.npy", encode_npy_map(std::array{10.0F, 20.0F}, {1, 1}, vga.size))});
  EXPECT_EQ(source_of(stored.fit(vga), {0, 0}), (Vec2{10, 20}));
  EXPECT_EQ(source_of(stored.fit({{1280, 960}}), {0, 0}), (Vec2{20.5, 40.5}));
  EXPECT_THAT(refusal([&] { stored.fit({{1280, 720}}); }), AllOf(HasSubstr("map.npy"), HasSubstr("640x480")));
}

TEST_F(CorrectorTest, RefusesOptionsThatCannotWork) {
  EXPECT_THAT(refusal([] { Corrector{GeometrySettings()}; }), HasSubstr("-c"));
  EXPECT_THAT(refusal([&] { corrector({.view = {.size = Size{20000, 10}}}); }), HasSubstr("--size"));
  EXPECT_THAT(refusal([&] { corrector({.stereo = Stereo::left}); }), HasSubstr("two cameras"));
  EXPECT_THAT(refusal([&] { corrector({.map = "map.npy"}); }), HasSubstr("--map"));
}

}  // namespace
}  // namespace undistort::test
