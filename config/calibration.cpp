#include "config/calibration.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "config/document/npy.h"
#include "config/document/parsers.h"
#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/naming_errors.h"

namespace undistort {
namespace {

struct ReadFile {
  std::string format;
  Cameras cameras;
  std::unique_ptr<Field> tree = std::make_unique<Field>();
};

template <class Input>
using Readers = std::initializer_list<std::pair<const char*, Cameras (*)(Input)>>;

template <class Input>
bool try_readers(Readers<Input> readers, Input input, ReadFile& file) {
  for (const auto& [format, read] : readers) {
    file.cameras = read(input);
    file.format = format;
    if (!file.cameras.empty()) return true;
  }
  return false;
}

// The most particular formats come first; the last takes any names that OpenCV's numbers go by.
void read_tree(ReadFile& file) {
  const Readers<const Field&> readers{{"Gyroflow", read_gyroflow},
                                      {"Basalt", read_basalt},
                                      {"nerfstudio", read_nerfstudio},
                                      {"Metashape", read_metashape},
                                      {"KITTI", read_kitti},
                                      {"ORB-SLAM", read_orb_slam},
                                      {"CamOdoCal (MEI, KITTI-360)", read_camodocal},
                                      {"AliceVision", read_alicevision},
                                      {"OpenMVG", read_openmvg},
                                      {"OAK", read_oak},
                                      {"ZED", read_zed},
                                      {"Azure Kinect", read_kinect},
                                      {"RealSense", read_realsense_table},
                                      {"Meta Aria or Quest", read_meta},
                                      {"NVIDIA f-theta", read_ftheta},
                                      {"BoofCV", read_boofcv},
                                      {"MATLAB", read_matlab},
                                      {"py-OCamCalib", read_py_ocamcalib},
                                      {"OpenCalib", read_opencalib_omni},
                                      {"COLMAP", read_colmap_fields},
                                      {"SVO or maplab", read_svo},
                                      {"Kalibr or EuRoC", read_kalibr}};
  if (try_readers<const Field&>(readers, *file.tree, file)) return;
  file.cameras = read_tabled_layout(*file.tree, file.format);
  const auto is_usable = [](const CameraRecord& camera) { return camera.problem.empty(); };
  if (std::ranges::any_of(file.cameras, is_usable)) return;
  // Plain files use some of the table's keys too, with other labels.
  Cameras plain = read_opencv(*file.tree);
  if (!file.cameras.empty() && std::ranges::none_of(plain, is_usable)) return;
  file.cameras = std::move(plain);
  file.format = "OpenCV or ROS";
}

// Maps and corner lists that were saved beside a calibration would take the parsers far longer than all the rest.
// Line numbers are kept.
std::string without_long_lists(std::string_view text) {
  constexpr std::ptrdiff_t longest_wanted = 1 << 16;
  const auto is_in_list = [](char c) {
    return (c >= '+' && c <= '9') || c == 'e' || c == 'E' || c == ' ' || c == '\n';
  };
  std::string result;
  for (std::size_t open = 0; (open = text.find('[')) != std::string_view::npos;) {
    result += text.substr(0, open + 1);
    text.remove_prefix(open + 1);
    const auto end = std::find_if_not(text.begin(), text.end(), is_in_list);
    if (end - text.begin() <= longest_wanted || end == text.end() || *end != ']') continue;
    result.append(std::count(text.begin(), end, '\n'), '\n').append("\"a long list\"");
    text = {end, text.end()};
  }
  return result += text;
}

// `[section]` or `key = value`, where JSON and YAML have lists and colons.
bool starts_like_toml(std::string_view text) {
  const std::string_view line = first_content_line(text, "#;");
  if (line.starts_with('[') && line.ends_with(']')) {
    return line.find_first_of(",{:") == std::string_view::npos && !name_words(line).empty() &&
           text.find('=') != std::string_view::npos;
  }
  const std::size_t mark = line.find_first_of("=:{[<");
  return mark != std::string_view::npos && line[mark] == '=';
}

void parse_toml_or_ini(std::string_view text, std::unique_ptr<Field>& tree) {
  const std::string complaint = parse_toml(text, *tree);
  if (complaint.empty()) return;
  tree = std::make_unique<Field>();
  if (!parse_ini(text, *tree)) throw UsageError(complaint);
}

// Loading a pickle runs whatever code it holds.
[[noreturn]] void refuse_pickle() {
  throw UsageError(
      "a Python pickle cannot be read safely; if you trust it, export it with: python3 -c \"import sys, json, numpy; "
      "d = numpy.load(sys.argv[1], allow_pickle=True, encoding='latin1'); json.dump(dict(d) if hasattr(d, 'files') "
      "else d, sys.stdout, default=lambda a: a.tolist())\" FILE > lens.json");
}

void refuse_foreign_file(std::string_view bytes) {
  if (bytes.starts_with("\x1F\x8B")) throw UsageError("it is compressed; unpack it with tar xf or gunzip");
  if (bytes.starts_with("MATLAB ") && bytes.substr(0, 32).find("MAT-file") != std::string_view::npos) {
    throw UsageError(
        "a MATLAB .mat file cannot be read; export it in MATLAB with: f = fopen('lens.json', 'w'); "
        "fprintf(f, '%s', jsonencode(load('FILE'))); fclose(f);");
  }
  if (bytes.starts_with("\x93NUMPY")) {
    if (NpyArray(bytes).is_pickled()) refuse_pickle();
    throw UsageError(
        "a .npy file holds only one array; save the matrix and the coefficients together with "
        "numpy.savez('lens.npz', K=numpy.load('MATRIX.npy'), D=numpy.load('COEFFICIENTS.npy'))");
  }
  // Protocols 0 and 1 have no signature, but they start with a container or a class and end with a full stop.
  const bool is_old_pickle = std::ranges::any_of(
      std::array<std::string_view, 9>{"(dp", "(lp", "(cnumpy", "cnumpy", "ccopy_reg", "(F", "(G", "}q", "]q"},
      [&](std::string_view start) { return bytes.starts_with(start); });
  if (bytes.starts_with('\x80') ||
      (is_old_pickle && without_blanks(bytes.substr(0, bytes.find_last_not_of('\n') + 1)).ends_with('.')))
    refuse_pickle();
}

void parse_tree(std::string_view whole_text, std::unique_ptr<Field>& tree) {
  std::string_view start = whole_text;
  start = take_piece(start);
  if (start.empty()) throw UsageError("the file is empty");
  if (start.starts_with('<')) return parse_xml(whole_text, *tree);
  const std::string text = without_long_lists(whole_text);
  if (!start.starts_with('/') && starts_like_toml(text)) return parse_toml_or_ini(text, tree);
  if (!start.starts_with('{') && !start.starts_with('[') && !start.starts_with('/')) return parse_yaml(text, *tree);

  const std::string complaint = parse_json(text, *tree);
  if (complaint.empty()) return;
  // Python writes NaN and single quotes, and OpenCV `0.`; YAML takes them all.
  tree = std::make_unique<Field>();
  try {
    parse_yaml(text, *tree);
  } catch (const UsageError&) {
    throw UsageError(complaint);
  }
}

ReadFile read_one_file(std::string bytes) {
  ReadFile file;
  bool has_pickles = false;
  if (bytes.starts_with("PK\3\4")) {
    has_pickles = parse_npz(bytes, *file.tree);
  } else {
    if (try_readers<std::string_view>({{"COLMAP", read_colmap_binary}}, bytes, file)) return file;
    refuse_foreign_file(bytes);
    const std::string text = decode_text(std::move(bytes));
    if (text.find('\0') != std::string::npos) return file;
    const Readers<std::string_view> text_readers{
        {"mrcal", read_mrcal},     {"RealSense", read_realsense_listing}, {"DSO", read_dso},
        {"ROS INI", read_ros_ini}, {"COLMAP", read_colmap_text},          {"OCamCalib", read_ocamcalib}};
    if (try_readers<std::string_view>(text_readers, text, file)) return file;
    parse_tree(text, file.tree);
    unpack_opencv_base64(*file.tree);
  }
  read_tree(file);
  if (has_pickles && (file.cameras.empty() || !file.cameras[0].problem.empty())) refuse_pickle();
  return file;
}

}  // namespace

Calibration parse_calibration(std::vector<CalibrationText> files) {
  Calibration calibration;
  std::vector<ReadFile> parts;
  for (CalibrationText& file : files) {
    file.name = printable(file.name, 4096);
    calibration.origin += (parts.empty() ? "" : " and ") + file.name;
    parts.push_back(naming_errors(file.name, [&] { return read_one_file(std::move(file.bytes)); }));
  }

  const auto has_extrinsics = [](const ReadFile& part) { return part.cameras.empty() && part.tree->find({"t", "p1"}); };
  if (parts.size() == 2 && has_extrinsics(parts[0])) {
    std::swap(parts[0], parts[1]);
    std::swap(files[0], files[1]);
  }
  naming_errors(calibration.origin, [&] {
    if (parts.size() != 2 || !has_extrinsics(parts[1])) return;
    for (const auto& field : parts[1].tree->children()) parts[0].tree->add_copy(field->name(), *field);
    parts.pop_back();
    read_tree(parts[0]);
  });

  for (std::size_t i = 0; i < parts.size(); ++i) {
    naming_errors(files[i].name, [&] {
      if (has_extrinsics(parts[i])) {
        throw UsageError("it holds a pair's extrinsics but no camera matrix; give the intrinsics with another -c");
      }
      if (parts[i].cameras.empty()) throw UsageError("not a calibration in any known format: no camera matrix found");
    });
    for (CameraRecord& camera : parts[i].cameras) {
      camera.name = printable(camera.name, 200);
      calibration.cameras.push_back(std::move(camera));
    }
  }
  calibration.format = parts.at(0).format;
  return calibration;
}

Calibration read_calibration(std::span<const std::filesystem::path> paths) {
  constexpr int max_megabytes = 64;
  std::vector<CalibrationText> files;
  for (const std::filesystem::path& path : paths) {
    if (std::error_code reported_below; std::filesystem::is_directory(path, reported_below)) {
      throw UsageError(
          path.string() +
          ": it is a folder, not a file; `undistort batch` takes a whole COLMAP or nerfstudio data set without -c");
    }
    files.push_back({path.string(), naming_errors(path.string(), [&] { return read_bytes(path, max_megabytes); })});
  }
  return parse_calibration(std::move(files));
}

}  // namespace undistort
