#include <zip.h>

#include <list>

#include "config/document/npy.h"
#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

std::string repeated(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

TEST(Parsers, AFileReadsTheSameHoweverItWasSaved) {
  expect_vga_camera(plain_ros);
  expect_vga_camera(replaced(plain_ros, "\n", "\r\n"));
  expect_vga_camera(replaced(plain_ros, "\n", "\r"));
  expect_vga_camera("\xEF\xBB\xBF%YAML:1.0\n" + plain_ros);
  expect_vga_camera(
      "# Gr\xF6\xDF"
      "e\n%YAML 1.2\n---\n" +
      replaced(plain_ros, "\n", "  # a note: [sic\n"));
  expect_vga_camera(replaced(replaced(plain_ros, "camera_matrix", "CAMERA Matrix"), "plumb_bob", "Plumb_Bob"));
  expect_vga_camera(replaced(replaced(plain_ros, "400", "\"4.0e+002\""), "640", "'+640'"));
  expect_vga_camera(replaced(plain_ros, "  ", "\t"));
  expect_vga_camera("base: &size {image_width: 1, image_height: 480}\n<<: *size\n" +
                    replaced(plain_ros, "image_height: 480\n", ""));
  expect_vga_camera(replaced(plain_ros, ": ", ":\xC2\xA0"));
  std::string utf16 = "\xFF\xFE";
  for (const char c : plain_ros) utf16 += {c, '\0'};
  expect_vga_camera(utf16);
}

TEST(Parsers, ADecimalCommaIsNotTakenForTwoNumbers) {
  EXPECT_THAT(refusal_of(replaced(plain_ros, "[-0.2, 0.05, 0.002, -0.001, 0]", "-0,2 0,05 0,002 -0,001")),
              HasSubstr("'-0,2'"));
}

TEST(Parsers, DamageIsReportedWithItsLine) {
  EXPECT_THAT(refusal_of("a: 1\nb: [1, 2}\n"), HasSubstr("cal: line 2"));
  EXPECT_THAT(refusal_of("<a>\n<b></a>"), HasSubstr("cal: line 2"));
  EXPECT_THAT(refusal_of("{\"a\":\n[1, 2"), HasSubstr("line 2"));
  EXPECT_THAT(refusal_of(" \n"), HasSubstr("empty"));
  EXPECT_THAT(refusal_of("\x80\x04}q"), HasSubstr("pickle"));
  EXPECT_THAT(refusal_of("\x1F\x8B\x08"), HasSubstr("gunzip"));
  EXPECT_THAT(refusal_of("data: \xFF\xFF\xFF\xFF"), HasSubstr("not a calibration"));
  EXPECT_THAT(refusal_of("Dear diary"), HasSubstr("not a calibration"));
  EXPECT_THAT(refusal_of(std::string("\x89PNG\0\0", 6)), HasSubstr("not a calibration"));
  EXPECT_THAT(refusal_of(replaced(plain_ros, "plumb_bob", "\"\\e[2J\\n\"")), HasSubstr("'?[2J?'"));
}

TEST(Parsers, LimitsOnDepthAndSize) {
  for (const std::string& deep : {repeated("[", 100000), repeated("{\"a\":", 100000), "a: " + repeated("[", 100000),
                                  repeated("- ", 5000), repeated("<a>", 5000) + repeated("</a>", 5000)}) {
    EXPECT_THAT(refusal_of(deep), HasSubstr("nested more than 64 deep")) << deep.substr(0, 10);
  }
  expect_vga_camera(plain_ros + "a: " + repeated("[", 60) + repeated("]", 60));

  expect_vga_camera(plain_ros + "topics:\n" + repeated("- [\"a\"]\n", 100));

  std::string unfolding = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) {
    const std::string below = "*a" + std::to_string(i - 1);
    unfolding += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" + repeated(below + ", ", 9) + "]\n";
  }
  EXPECT_THAT(refusal_of(unfolding), HasSubstr("too many values"));

  const TempDir folder;
  const std::filesystem::path large = folder.write("large.yaml", plain_ros);
  std::filesystem::resize_file(large, (64 << 20) + 1);
  EXPECT_THAT(refusal([&] { read_calibration({&large, 1}); }), HasSubstr("large.yaml: the file is larger than 64 MB"));
  EXPECT_THAT(refusal([&] { read_calibration({&folder.path(), 1}); }), HasSubstr("it is a folder"));
}

TEST(Parsers, LargeJunkIsRefusedBeforeItIsParsed) {
  for (const std::string& junk :
       {repeated("some words of a long text\n", 400'000), "a: [" + repeated("[]", 600'000),
        "[image]\n" + repeated("a\n", 1'000'000), "a: &a {b: 1}\nc:\n" + repeated("  <<: *a\n", 100)}) {
    EXPECT_THAT(refusal_of(junk), HasSubstr("too many values")) << junk.substr(0, 10);
  }
}

TEST(Parsers, AMapSavedBesideTheCalibrationIsSkipped) {
  const std::string map = "map_x:\n  data: [" + repeated("1.25e+02, -1.,\n", 400'000) + "0]\n";
  expect_vga_camera(map + plain_ros);
  EXPECT_THAT(refusal_of(map + "b: [1, 2}\n"), HasSubstr("line 400003"));
}

template <class Number>
std::string npy_file(const std::string& header, const std::vector<Number>& values) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number));
}

TEST(Parsers, CompressedNpzInAnyOrderAndType) {
  const std::list<std::pair<const char*, std::string>> arrays{
      {"mtx.npy", npy_file<float>("{'descr': '<f4', 'fortran_order': True, 'shape': (3, 3), }",
                                  {400, 0, 0, 0, 410, 0, 325, 236, 1})},
      {"dist.npy",
       npy_file<double>("{'descr': '<f8', 'fortran_order': False, 'shape': (1, 4), }", plain_lens.coefficients)},
      {"size.npy",
       npy_file<std::uint8_t>("{'descr': '>i2', 'fortran_order': False, 'shape': (2,), }", {2, 128, 1, 224})},
      {"model.npy",
       npy_file<char32_t>("{'descr': '<U6', 'fortran_order': False, 'shape': (), }", {'r', 'a', 'd', 't', 'a', 'n'})},
      {"rvecs.npy", npy_file<char>("{'descr': '|O', 'fortran_order': False, 'shape': (9,), }", {'p'})}};
  const TempDir folder;
  zip_t* archive = zip_open((folder / "a.npz").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : arrays)
    zip_file_add(archive, name, zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
  ASSERT_EQ(zip_close(archive), 0);

  std::string bytes = file_content(folder / "a.npz");
  expect_vga_camera(bytes);
  bytes[100] ^= 1;
  EXPECT_THAT(refusal_of(bytes), HasSubstr("damaged"));
}

TEST(Parsers, AnNpyArrayCannotClaimMoreThanItHolds) {
  for (const std::string shape : {"(3,)", "(4294967296, 4294967296)"}) {
    const std::string bytes =
        npy_file<float>("{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}", {1, 2});
    EXPECT_THAT(refusal([&] { NpyArray{bytes}; }), HasSubstr("cut short"));
  }
}

}  // namespace
}  // namespace undistort::test
