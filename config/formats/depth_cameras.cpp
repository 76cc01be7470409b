#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <map>

#include "config/document/text.h"
#include "config/formats/opencv_lens.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

// The factory calibrations of OAK, ZED, Azure Kinect and RealSense devices.

namespace undistort {
namespace {

struct OakLink {
  std::string target;
  Pose target_from_camera;
};

// Each camera is linked to another, and the chain ends at one that has no link.
std::optional<Pose> oak_camera_from_last(const std::map<std::string, OakLink>& links, std::string socket) {
  Pose last_from_camera;
  for (std::size_t step = 0; step <= links.size(); ++step) {
    const auto link = links.find(socket);
    if (link == links.end()) {
      const bool is_linked =
          step > 0 || std::ranges::any_of(links, [&](const auto& other) { return other.second.target == socket; });
      return is_linked ? std::optional(inverse(last_from_camera)) : std::nullopt;
    }
    last_from_camera = link->second.target_from_camera * last_from_camera;
    socket = link->second.target;
  }
  return std::nullopt;
}

struct ZedMode {
  const char* name;
  Size size;
};

// Most modes are windows on the sensor, so one cannot be rescaled to another.
constexpr auto zed_modes = std::to_array<ZedMode>({{"2k", {2208, 1242}},
                                                   {"fhd", {1920, 1080}},
                                                   {"hd", {1280, 720}},
                                                   {"vga", {672, 376}},
                                                   {"fhd1200", {1920, 1200}},
                                                   {"svga", {960, 600}},
                                                   {"4k", {3840, 2160}},
                                                   {"qhdplus", {3200, 1800}}});

// Four radial terms and no tangential ones are a fisheye's.
LensSpec read_zed_lens(const Field& terms) {
  if (terms.find("p1") == nullptr && terms.find("k4") != nullptr && terms.find("k5") == nullptr)
    return {"fisheye", terms.numbers_or_zeros({"k1", "k2", "k3", "k4"})};
  terms.at("k1");
  return {"radtan", terms.numbers_or_zeros({"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"})};
}

// OpenCV's R and T, in millimetres, but for the baseline's sign.
Pose read_zed_pose(const Field& stereo, const std::string& mode) {
  const auto value = [&](const std::string& key) { return stereo.number_or(key + mode, stereo.number_or(key, 0)); };
  return {rotation_about({value("rx"), value("cv"), value("rz")}),
          {-stereo.at("Baseline").number(), value("ty"), value("tz")}};
}

CameraRecord read_kinect_camera(const Field& holder) {
  const Field& intrinsics = holder.at("Intrinsics");
  const Field& values = intrinsics.at("ModelParameters");
  // cx cy fx fy k1 k2 k3 k4 k5 k6 codx cody p2 p1, and perhaps a radius.
  const std::vector<double> v = values.numbers(values.count() == 15 ? 15 : 14);
  const Size size = checked_size(holder, holder.at("SensorWidth").number(), holder.at("SensorHeight").number());
  const Affine2 k = from_shares(camera_matrix(v[2], v[3], v[0], v[1]), size);
  const double radius = holder.number_or("metricradius", 0);
  constexpr double default_radius = 1.7;  // The SDK's.
  CameraRecord camera{.name = holder.word("purpose").ends_with("depth") ? "depth" : "color",
                      .matrix = checked_matrix(values, k),
                      .size = size};
  camera.lens = {
      "radtan", {v[4], v[5], v[13], v[12], v[6], v[7], v[8], v[9]}, std::atan(radius > 1e-4 ? radius : default_radius)};
  if (const std::string model = intrinsics.word("modeltype"); model.ends_with("rational6kt")) {
    camera.lens.model = "rational_6kt";
    camera.lens.coefficients.insert(camera.lens.coefficients.end(), {v[10], v[11]});
  } else if (!model.ends_with("brownconrady")) {
    fail_unknown_model(intrinsics.at("ModelType"));
  }
  if (const Field* pose = holder.find("rt"))
    camera.camera_from_rig = Pose{read_rotation(pose->at("Rotation")), read_vector(pose->at("Translation"))};
  return camera;
}

// What `rs-enumerate-devices -c` prints, as sections of `Key: value` lines under their headings.
void parse_realsense_listing(std::string_view text, Field& root) {
  Field* section = nullptr;
  for (const std::string_view line : content_lines(text, "")) {
    const std::vector<std::string_view> quoted = split(line, "\"");
    const std::size_t colon = line.find(':');
    if (line.starts_with("Intrinsic of") && quoted.size() >= 3) {
      const std::vector<std::string_view> rest = split(quoted[2], " \t/");
      section = &root.add(fmt::format("{} {}", quoted[1], rest.empty() ? "" : rest[0]));
      section->add("stream", quoted[1]);
    } else if (line.starts_with("Extrinsic from") && quoted.size() >= 4) {
      section = &root.add(fmt::format("from {} to {}", quoted[1], quoted[3]));
    } else if (line.starts_with("Motion Intrinsic") || line.starts_with("Device info")) {
      section = nullptr;
    } else if (section != nullptr && colon != std::string_view::npos) {
      section->add(line.substr(0, colon), without_blanks(line.substr(colon + 1)));
    } else if (section != nullptr && !section->children().empty() &&
               section->children().back()->key() == "rotationmatrix") {
      section->children().back()->add("", line);
    }
  }
}

}  // namespace

Cameras read_oak(const Field& root) {
  const std::vector<const Field*> holders = root.holders_of("cameradata");
  if (holders.empty() || holders[0]->holders_of("distortioncoeff").empty()) return {};
  Cameras cameras;
  std::vector<std::string> sockets;
  std::map<std::string, OakLink> links;
  for (const auto& entry : holders[0]->at("cameraData").children()) {
    // [socket, camera], or the same as a key and its value.
    const bool is_pair = entry->name().empty();
    if (is_pair && entry->children().size() != 2) return {};
    const Field& holder = is_pair ? *entry->children()[1] : *entry;
    const std::string socket = is_pair ? entry->children()[0]->text() : entry->name();
    if (const Field* link = holder.find("extrinsics");
        link != nullptr && link->number_or("tocamerasocket", -1) >= 0 && link->find("rotationmatrix") != nullptr) {
      const Field& shift = link->at("translation");
      links[socket] = {link->at("toCameraSocket").text(),
                       {read_rotation(link->at("rotationMatrix")),
                        {shift.at("x").number(), shift.at("y").number(), shift.at("z").number()}}};
    }
    if (holder.find("intrinsicmatrix") == nullptr) continue;
    CameraRecord& camera = cameras.emplace_back();
    camera.name = socket.size() == 1 && has_any(socket, "0 1 2 3 4 5 6 7 8 9")
                      ? std::string("CAM_") + static_cast<char>('A' + socket[0] - '0')
                      : socket;
    camera.matrix = read_matrix(holder.at("intrinsicMatrix"));
    camera.size = required_size(holder);
    read_opencv_lens(holder, nullptr, camera);
    sockets.push_back(socket);
  }
  for (std::size_t i = 0; i < cameras.size(); ++i) cameras[i].camera_from_rig = oak_camera_from_last(links, sockets[i]);
  return cameras;
}

Cameras read_zed(const Field& root) {
  Cameras cameras;
  for (const ZedMode& mode : zed_modes) {
    for (const std::string side : {"left", "right", ""}) {
      const Field* section = root.find(side + "cam" + mode.name);
      if (section == nullptr || section->number_or("fx", 0) == 0) continue;
      // Newer files add a finer model, which holds for every mode.
      const Field* finer = root.find(side + "disto");
      const bool is_filled = finer != nullptr && (finer->number_or("k1", 0) != 0 || section->find("k1") == nullptr);
      CameraRecord& camera =
          cameras.emplace_back(CameraRecord{.name = side.empty() ? mode.name : side + "-" + mode.name,
                                            .lens = read_zed_lens(is_filled ? *finer : *section),
                                            .matrix = read_named_matrix(*section),
                                            .size = mode.size});
      if (const Field* stereo = root.find("stereo"); stereo != nullptr && !side.empty())
        camera.camera_from_rig = side == "left" ? Pose{} : read_zed_pose(*stereo, mode.name);
    }
  }
  return cameras;
}

Cameras read_kinect(const Field& root) {
  Cameras cameras;
  for (const Field* intrinsics : root.holders_of("modelparameters")) {
    const Field* holder = intrinsics->parent();
    if (holder != nullptr && holder->find("sensorwidth") != nullptr) cameras.push_back(read_kinect_camera(*holder));
  }
  // The modes that show another part of the sensor. Binning only rescales them.
  for (const CameraRecord& whole : Cameras(cameras)) {
    if (whole.size == Size{1024, 1024}) cameras.push_back(windowed(whole, "depth-narrow", {192, 180}, {640, 576}));
    if (whole.size == Size{4096, 3072}) cameras.push_back(windowed(whole, "color-16x9", {0, 384}, {4096, 2304}));
    if (whole.size == Size{4096, 2304}) cameras.push_back(windowed(whole, "color-4x3", {0, -384}, {4096, 3072}));
  }
  return cameras;
}

// The table that the RealSense Viewer saves. The device rectifies the streams that it lists.
Cameras read_realsense_table(const Field& root) {
  Cameras cameras;
  for (int i = 0; root.find(fmt::format("rectified{}fx", i)) != nullptr; ++i) {
    const auto key = [&](const char* name) { return fmt::format("rectified.{}.{}", i, name); };
    const Field& width = root.at(key("width"));
    if (width.number() == 0 || root.at(key("fx")).number() == 0) continue;
    const Size size = checked_size(width, width.number(), root.at(key("height")).number());
    const Affine2 matrix = read_named_matrix(root, {key("fx"), key("fy"), key("ppx"), key("ppy")});
    cameras.push_back({.name = "left-" + to_string(size), .matrix = matrix, .size = size, .camera_from_rig = Pose{}});
    cameras.push_back({.name = "right-" + to_string(size),
                       .matrix = matrix,
                       .size = size,
                       .camera_from_rig = Pose{{}, {-std::abs(root.at("baseline").number()), 0, 0}}});
  }
  return cameras;
}

Cameras read_realsense_listing(std::string_view text) {
  if (text.find("Intrinsic of \"") == std::string_view::npos) return {};
  Field root;
  parse_realsense_listing(text, root);
  Cameras cameras;
  std::string first_stream;
  for (const auto& section : root.children()) {
    if (section->find("ppx") == nullptr) continue;
    // A stream is listed again for each group of pixel formats.
    if (std::ranges::count(cameras, section->name(), &CameraRecord::name) > 0) continue;
    CameraRecord& camera =
        cameras.emplace_back(CameraRecord{.name = section->name(),
                                          .matrix = read_named_matrix(*section, {"Fx", "Fy", "PPX", "PPY"}),
                                          .size = required_size(*section)});
    read_opencv_lens(*section, nullptr, camera);
    if (first_stream.empty()) first_stream = section->word("stream");
    if (const Field* link = root.find("from" + first_stream + "to" + section->word("stream"))) {
      camera.camera_from_rig =
          Pose{read_rotation(link->at("Rotation Matrix")), read_vector(link->at("Translation Vector"))};
    } else if (section->word("stream") == first_stream) {
      camera.camera_from_rig = Pose{};
    }
  }
  return cameras;
}

}  // namespace undistort
