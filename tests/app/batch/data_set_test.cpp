#include "tests/app/batch/batch_fixture.h"

namespace undistort::test {
namespace {

using testing::Not;

class BatchDataSets : public BatchFixture {
 protected:
  // tests/run installs it.
  const std::filesystem::path python = std::filesystem::absolute(".cache/python/bin/python");

  Outcome pycolmap(const std::string& arguments) const {
    std::vector<std::string> words = split(arguments);
    words.insert(words.begin(), {python, std::filesystem::absolute("tests/app/batch/colmap_oracle.py")});
    return Process(words, "", path()).wait();
  }
  void expect_pycolmap_agrees(const std::string& form, const std::string& arguments) const {
    if (!std::filesystem::exists(python)) GTEST_SKIP() << "pycolmap is not installed in .cache/python";
    ASSERT_EQ(pycolmap("make scene " + form).err, "");
    EXPECT_EQ(finish(arguments), (Counts{{"done", 17}}));
    const Outcome verdict = pycolmap("check scene out");
    EXPECT_EQ(verdict.exit_code, 0) << verdict.err;
    EXPECT_EQ(finish(arguments), (Counts{{"unchanged", 17}}));
  }

  void put_model(const std::string& cameras, const std::string& images, const std::string& points = "") const {
    put("scene/sparse/cameras.txt", cameras);
    put("scene/sparse/images.txt", images);
    put("scene/sparse/points3D.txt", points);
  }
};

TEST_F(BatchDataSets, PycolmapFindsATextModelConsistent) { expect_pycolmap_agrees("txt 1", "scene"); }

TEST_F(BatchDataSets, PycolmapFindsABinaryModelOfShrunkImagesConsistent) {
  expect_pycolmap_agrees("bin 2", "scene/sparse/0/images.bin --view full");
}

TEST_F(BatchDataSets, NamesInAModelCannotLeadOutside) {
  put_pictures({"scene/images/a b.jpg", "far/b.jpg", "far/deep/c.jpg"});
  put_model("1 SIMPLE_RADIAL 160 120 128 80 60 -0.2\r\n",
            "# images\r\n1 1 0 0 0 0.10 0 0 1 a b.jpg\r\n\r\n2 1 0 0 0 0 0 0 1 ../../far/b.jpg\r\n80 60 -1\r\n"
            "3 1 0 0 0 0 0 0 1 " +
                (path() / "far/deep/c.jpg").string());
  const std::set<std::string> before = tree(".");
  finish("scene/sparse --still-type png");
  EXPECT_THAT(outputs(), ElementsAre("images/a b.png", "images/b.png", "images/deep/c.png", "sparse/cameras.txt",
                                     "sparse/images.txt", "sparse/points3D.txt"));
  EXPECT_EQ(tree(".").size(), before.size() + tree("out").size());
  EXPECT_THAT(content("out/sparse/images.txt"),
              testing::EndsWith("\n1 1 0 0 0 0.10 0 0 1 a b.png\n\n2 1 0 0 0 0 0 0 1 b.png\n80 60 -1\n"
                                "3 1 0 0 0 0 0 0 1 deep/c.png\n\n"));
}

TEST_F(BatchDataSets, PointsBehindThePinholeLeaveTheirTracks) {
  put_pictures({"scene/images/a.jpg", "scene/images/b.jpg"});
  put_model("1 OPENCV_FISHEYE 160 120 40 40 80 60 0 0 0 0\n",
            "1 1 0 0 0 0 0 0 1 a.jpg\n155 60 7 5 60 8\n2 1 0 0 0 0 0 0 1 b.jpg\n80 60 7\n",
            "7 0 0 1 9 9 9 0.5 1 0 2 0\n8 1 0 1 9 9 9 0.5 1 1\n");
  finish("scene");
  EXPECT_THAT(content("out/sparse/images.txt"), HasSubstr("a.jpg\n-1 -1 -1 -1 -1 -1\n"));
  EXPECT_THAT(content("out/sparse/points3D.txt"), testing::EndsWith("\n7 0 0 1 9 9 9 0.5 2 0\n"));
}

TEST_F(BatchDataSets, ABadCameraCostsOnlyItsImagesAndAChangedOneRedoesThem) {
  put_pictures({"scene/images/a.jpg", "scene/images/b.jpg"});
  const std::string images = "1 1 0 0 0 0 0 0 1 a.jpg\n\n2 1 0 0 0 0 0 0 2 b.jpg\n3 4 -1\n";
  const std::string good = "1 SIMPLE_RADIAL 160 120 128 80 60 -0.2\n";
  const std::string bad = "2 SIMPLE_RADIAL 160 120 128 800 600 -0.2\n";
  put_model(good + bad, images);
  EXPECT_EQ(finish("scene", 3), (Counts{{"done", 4}, {"failed", 1}}));
  EXPECT_THAT(content("out/sparse/cameras.txt"), AllOf(HasSubstr("\n1 PINHOLE 160 120 "), HasSubstr(bad)));
  put_model(good + "2 SIMPLE_RADIAL 160 120 128 80 60 -0.1\n", images);
  EXPECT_EQ(finish("scene"), (Counts{{"done", 4}, {"unchanged", 1}}));
}

TEST_F(BatchDataSets, AnotherSceneAtTheSamePathReplacesNothing) {
  put_pictures({"scene/images/a.jpg", "scene/images/b.jpg"});
  put_model("1 SIMPLE_RADIAL 160 120 128 80 60 -0.2\n", "1 1 0 0 0 0 0 0 1 a.jpg\n\n");
  finish("scene");
  put_model("1 SIMPLE_RADIAL 160 120 128 80 60 -0.1\n", "1 1 0 0 0 0 0 0 1 b.jpg\n\n");
  expect_refusal("scene -o out", "out/sparse/cameras.txt: was made from another input");
  for (int shard = 0; shard < 4; ++shard) EXPECT_EQ(run(fmt::format("scene -o out --shard {}/4", shard)).exit_code, 2);
  EXPECT_FALSE(outputs().contains("images/b.jpg"));

  // With a picture from before, it is the same scene, however it is split.
  put_model("1 SIMPLE_RADIAL 160 120 128 80 60 -0.1\n", "1 1 0 0 0 0 0 0 1 a.jpg\n\n2 1 0 0 0 0 0 0 1 b.jpg\n\n");
  for (int shard = 0; shard < 4; ++shard) EXPECT_EQ(run(fmt::format("scene -o out --shard {}/4", shard)).exit_code, 0);
  EXPECT_EQ(finish("scene"), (Counts{{"unchanged", 5}}));
}

TEST_F(BatchDataSets, AWrongModelIsRefused) {
  put_pictures({"scene/images/a.jpg"});
  const std::string camera = "1 PINHOLE 160 120 128 128 80 60\n";
  put_model(camera, "1 1 0 0 0 0 0 0 2 a.jpg\n\n");
  expect_refusal("scene -o out", "images.txt: line 1: image 1 has the camera 2");
  put_model(camera, "1 1 0 0 0 0 0 0 1 a.jpg\n2 1 0 0 0 0 0 0 1 b.jpg\n");
  expect_refusal("scene -o out", "2D points or nothing");
  put_model(camera, "1 1 0 0 0 0 0 0 1 a.jpg\n\n");
  expect_refusal("scene -o out --rotate 5,0,0", "keeps its poses");
  expect_refusal("scene -o out --fov 200", "--fov");
  expect_refusal("scene -o out --masks", "--masks");
  expect_refusal("scene -o out --report out/sparse/cameras.txt", "the batch's own");
  expect_refusal("scene -o out --image-folder photos", "--image-folder");
  expect_refusal("scene -o out --mask-folder scene/sparse", "has no mask for any image");
}

TEST_F(BatchDataSets, NerfstudioFramesGetTheirOwnPinholes) {
  put_pictures({"scene/images/a.png", "scene/images/b.png", "scene/masks/a.png", "shared/c.png"});
  put("scene/points.ply", "ply");
  put("scene/transforms.json", R"({"camera_model": "OPENCV", "w": 160, "h": 120, "fl_x": 128, "fl_y": 128, "cx": 80,
    "cy": 60, "ply_file_path": "points.ply", "aabb_scale": 4, "val_filenames": ["../shared/c.png"],
    "frames": [{"file_path": "./images/a", "mask_path": "masks/a.png", "k1": -0.2, "transform_matrix": [[0.1, 1e-17]]},
               {"file_path": "images\\b.png", "k1": 0.1}, {"file_path": "../shared/c.png", "k1": -0.2}]})");
  finish("scene/transforms.json");
  EXPECT_THAT(outputs(), ElementsAre("images/a.png", "images/b.png", "images/c.png", "masks/a.png", "points.ply",
                                     "transforms.json"));
  const nlohmann::json scene = nlohmann::json::parse(content("out/transforms.json"));
  EXPECT_THAT(scene.dump(), Not(HasSubstr("k1")));
  EXPECT_EQ(scene["camera_model"], "PINHOLE");
  EXPECT_EQ(scene["aabb_scale"], 4);
  EXPECT_EQ(scene["frames"][0]["transform_matrix"], nlohmann::json::parse("[[0.1, 1e-17]]"));
  EXPECT_EQ(scene["frames"][2]["file_path"], "images/c.png");
  EXPECT_EQ(scene["val_filenames"][0], "images/c.png");

  // The view that the new file states gives the same picture from the same lens.
  write_lens("other.yaml", 0.1);
  correct_alone("model.png -c lens.yaml --view out/transforms.json --camera 0 -o a.png");
  correct_alone("model.png -c other.yaml -o b.png");
  correct_alone("model.png -c lens.yaml --interp nearest -o mask.png");
  EXPECT_GT(worst_psnr("out/images/a.png", "a.png"), 60);
  EXPECT_GT(worst_psnr("out/images/b.png", "b.png"), 60);
  EXPECT_TRUE(content("out/masks/a.png") == content("mask.png"));
  EXPECT_GT(scene["frames"][1]["fl_x"], 128);
}

TEST_F(BatchDataSets, SplitsThatGiveOnlyAnAngleTakeTheirSizeFromThePictures) {
  put_pictures({"scene/r_0.png"});
  for (const char* split : {"train", "test"}) {
    put(std::string("scene/transforms_") + split + ".json",
        R"({"camera_angle_x": 1, "frames": [{"file_path": "r_0"}]})");
  }
  EXPECT_EQ(finish("scene --view same"), (Counts{{"done", 3}}));
  const nlohmann::json scene = nlohmann::json::parse(content("out/transforms_test.json"));
  EXPECT_EQ(scene["w"], 160);
  EXPECT_NEAR(scene["camera_angle_x"], 1, 1e-12);
  EXPECT_EQ(scene["frames"][0]["file_path"], "r_0");
}

TEST_F(BatchDataSets, SplitsAreNamedTogether) {
  put_pictures({"train/0.png", "val/0.png", "scene/mask.png"});
  for (const auto& [split, k1] : {std::pair{"train", -0.2}, {"val", 0.1}}) {
    put(fmt::format("scene/transforms_{}.json", split),
        fmt::format(R"({{"w": 160, "h": 120, "fl_x": 128, "k1": {1}, "val_filenames": ["./../{0}/0.png"],
          "frames": [{{"file_path": "../{0}/0.png", "mask_path": "mask.png"}}]}})",
                    split, k1));
  }
  finish("scene");
  EXPECT_THAT(outputs(), ElementsAre("images/train/0.png", "images/val/0.png", "mask-0.png", "mask-1.png",
                                     "transforms_train.json", "transforms_val.json"));
  EXPECT_EQ(nlohmann::json::parse(content("out/transforms_val.json"))["val_filenames"][0], "images/val/0.png");
}

TEST_F(BatchDataSets, ASecondModelMayNotReplaceTheFirstOnesImages) {
  put_pictures({"scene/images/a.jpg", "scene/images/b.jpg"});
  for (const auto& [model, image] : {std::pair{0, "a"}, {1, "b"}, {2, "a"}}) {
    put(fmt::format("scene/sparse/{}/cameras.txt", model),
        fmt::format("1 SIMPLE_RADIAL 160 120 12{} 80 60 -0.2\n", model));
    put(fmt::format("scene/sparse/{}/images.txt", model), fmt::format("1 1 0 0 0 0 0 0 1 {}.jpg\n\n", image));
  }
  for (const char* model : {"scene/sparse/0", "scene/sparse/1", "scene/sparse/0"}) finish(model);
  const Outcome outcome = run("scene/sparse/2 -o out");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("sparse/0: shares images with this model"));
}

TEST_F(BatchDataSets, FilesThatTheInputNoLongerHasAreRemoved) {
  put_pictures({"scene/images/a.jpg", "scene/masks/a.jpg.png"});
  put_model("1 SIMPLE_RADIAL 160 120 128 80 60 -0.2\n", "1 1 0 0 0 0 0 0 1 a.jpg\n\n");
  put("scene/sparse/rigs.txt", "");
  finish("scene");
  ASSERT_TRUE(outputs().contains("masks/a.jpg.png") && outputs().contains("sparse/rigs.txt"));
  put("out/masks/a.png", "the user's own");
  std::filesystem::remove(path() / "scene/masks/a.jpg.png");
  std::filesystem::remove(path() / "scene/sparse/rigs.txt");
  finish("scene");
  EXPECT_THAT(outputs(), ElementsAre("images/a.jpg", "masks/a.png", "sparse/cameras.txt", "sparse/images.txt",
                                     "sparse/points3D.txt"));
}

TEST_F(BatchDataSets, ATextModelTakesThePlaceOfABinaryOne) {
  if (!std::filesystem::exists(python)) GTEST_SKIP() << "pycolmap is not installed in .cache/python";
  ASSERT_EQ(pycolmap("make scene bin 1").err, "");
  finish("scene");
  std::filesystem::remove_all(path() / "scene");
  ASSERT_EQ(pycolmap("make scene txt 1").err, "");
  finish("scene");
  EXPECT_THAT(tree("out/sparse"), AllOf(Not(IsEmpty()), testing::Each(testing::EndsWith(".txt"))));
}

TEST_F(BatchDataSets, AnOddFirstImageDoesNotDecideItsCamerasSize) {
  put_pictures({"scene/images/b.tiff", "scene/images/c.tiff"});
  put_numbered("scene/images", 1, "80x60");
  const std::string two = "1 1 0 0 0 0 0 0 1 1.jpg\n\n2 1 0 0 0 0 0 0 1 b.tiff\n\n";
  put_model("1 SIMPLE_RADIAL 320 240 256 160 120 -0.2\n", two + "3 1 0 0 0 0 0 0 1 c.tiff\n\n");
  finish("scene");
  EXPECT_THAT(content("out/sparse/cameras.txt"), HasSubstr("PINHOLE 160 120 "));
  put_model("1 SIMPLE_RADIAL 80 60 64 40 30 -0.2\n", "3 1 0 0 0 0 0 0 1 c.tiff\n\n" + two);
  finish("scene");
  EXPECT_THAT(content("out/sparse/cameras.txt"), HasSubstr("PINHOLE 80 60 "));
}

TEST_F(BatchDataSets, AModelKeepsItsNumberWhereverItsImagesAre) {
  put_pictures({"scene/input/a.jpg"});
  put("scene/sparse/0/cameras.txt", "1 SIMPLE_RADIAL 160 120 128 80 60 -0.2\n");
  put("scene/sparse/0/images.txt", "1 1 0 0 0 0 0 0 1 a.jpg\n\n");
  finish("scene --image-folder scene/input");
  EXPECT_THAT(outputs(), ElementsAre("images/a.jpg", "sparse/0/cameras.txt", "sparse/0/images.txt"));
}

TEST_F(BatchDataSets, MasksAndDepthsAreWarpedForEachCameraWithoutLoss) {
  put_pictures({"scene/a.png", "scene/b.png", "scene/mask.jpg", "scene/depth.png"});
  const auto put_scene = [&](const std::string& depth) {
    put("scene/transforms.json", R"({"w": 160, "h": 120, "fl_x": 128, "fl_y": 128, "cx": 80, "cy": 60, "frames": [
      {"file_path": "a.png", "mask_path": "mask.jpg", "k1": -0.2},
      {"file_path": "b.png", "mask_path": "mask.jpg", "k1": 0.1, "depth_path": ")" +
                                     depth + "\"}]}");
  };
  put_scene("depth.npy");
  expect_refusal("scene -o out", "depth.npy: is no picture");
  put_scene("depth.png");
  finish("scene");
  EXPECT_THAT(outputs(), ElementsAre("a.png", "b.png", "depth.png", "mask-0.png", "mask-1.png", "transforms.json"));
  EXPECT_EQ(nlohmann::json::parse(content("out/transforms.json"))["frames"][1]["mask_path"], "mask-1.png");
  EXPECT_FALSE(content("out/mask-0.png") == content("out/mask-1.png"));
}

}  // namespace
}  // namespace undistort::test
