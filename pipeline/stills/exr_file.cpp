#include "pipeline/stills/exr_file.h"

#include <Iex.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfOutputFile.h>
#include <ImfPartType.h>
#include <ImfStdIO.h>
#include <ImfVersion.h>
#include <half.h>
#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
extern "C" {
#include <libavutil/opt.h>
}

#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

// Attributes that tell how the old file stored its pixels.
constexpr std::array<std::string_view, 13> storage_attributes = {
    "channels",  "chunkCount",         "compression",      "dataWindow", "displayWindow", "dwaCompressionLevel",
    "lineOrder", "originalDataWindow", "pixelAspectRatio", "preview",    "tiles",         "type",
    "version"};
// Attributes that describe the old projection.
constexpr std::array<std::string_view, 4> untrue_attributes = {"envmap", "worldToNDC", "pinholeFocalLength",
                                                               "sensorCenterOffset"};

// Which of a file's channels a frame holds.
struct ExrChannels {
  std::vector<std::string> colours;  // Red, green and blue, or one to three others.
  std::string alpha;
  std::vector<std::string> left_over;

  AVPixelFormat format() const {
    return !alpha.empty() ? AV_PIX_FMT_GBRAPF32 : colours.size() > 1 ? AV_PIX_FMT_GBRPF32 : AV_PIX_FMT_GRAYF32;
  }
  // Each one's name, and its plane in the frame.
  std::vector<std::pair<std::string, int>> planes() const {
    constexpr std::array planes_of_rgb{2, 0, 1};
    std::vector<std::pair<std::string, int>> all;
    for (const std::string& name : colours)
      all.emplace_back(name, colours.size() == 1 ? 0 : planes_of_rgb.at(all.size()));
    if (!alpha.empty()) all.emplace_back(alpha, 3);
    return all;
  }
};

// A name is a layer and a last word, as in "diffuse.R".
std::string layer_of(const std::string& name) { return name.substr(0, name.rfind('.') + 1); }

// 0 to 3 for red, green, blue and alpha, and 4 for others.
int channel_rank(const std::string& name) {
  constexpr std::array<std::string_view, 4> words{"red", "green", "blue", "alpha"};
  const std::string last = simplified(name.substr(layer_of(name).size()));
  const auto is_this = [&](std::string_view word) { return last == word || last == word.substr(0, 1); };
  return static_cast<int>(std::ranges::find_if(words, is_this) - words.begin());
}

// Blender calls its picture "Combined".
bool is_main_layer(const std::string& layer) {
  return layer.empty() || layer.ends_with("Combined.") || layer == "rgba.";
}

ExrChannels choose_exr_channels(const Imf::ChannelList& list) {
  std::vector<std::string> names;
  std::map<std::string, int> colours_in;
  for (auto channel = list.begin(); channel != list.end(); ++channel) {
    colours_in[layer_of(names.emplace_back(channel.name()))] += channel_rank(channel.name()) < 3 ? 1 : 0;
  }
  std::ranges::stable_sort(names, {}, [&](const std::string& name) {
    const std::string layer = layer_of(name);
    return std::tuple(colours_in[layer] != 3, !is_main_layer(layer), layer, channel_rank(name));
  });

  // Among several layers with colours, only a main one is the picture.
  const std::string first = layer_of(names.at(0));
  const auto pictures = std::ranges::count(colours_in, 3, &std::pair<const std::string, int>::second);
  const bool has_rgb = pictures == 1 || (pictures > 1 && is_main_layer(first));
  ExrChannels chosen;
  for (const std::string& name : names) {
    if (names.size() > 1 && channel_rank(name) == 3 && layer_of(name) == first && chosen.alpha.empty()) {
      chosen.alpha = name;
    } else {
      (has_rgb && chosen.colours.size() == 3 ? chosen.left_over : chosen.colours).push_back(name);
    }
  }
  return chosen;
}

std::string listed_channels(const std::vector<std::string>& names) {
  return printable(fmt::format("{}", fmt::join(names, ", ")));
}

// Why no frame could hold the file, or "".
std::string exr_objection(const Imf::MultiPartInputFile& file, const ExrChannels& channels) {
  if (file.parts() > 1) return "has several parts, of which only the first could be read; split it";
  if (file.header(0).hasType() && Imf::isDeepData(file.header(0).type())) return "has deep pixels; flatten it";
  if (channels.colours.size() > 3) {
    return "has the channels " + listed_channels(channels.colours) +
           ", and a picture may have three and alpha; split it";
  }
  for (const auto& [name, plane] : channels.planes()) {
    const Imf::Channel& channel = file.header(0).channels()[name];
    if (channel.type == Imf::UINT) return "has 32-bit integer samples; save it with floats, or as a 16-bit PNG";
    if (channel.xSampling != 1 || channel.ySampling != 1 || name == "RY")
      return "has luminance and chroma; save it as RGB";
  }
  return "";
}

Size size_of_window(const Imath::Box2i& window) {
  const auto side = [](std::int64_t first, std::int64_t last) {
    return static_cast<int>(std::min<std::int64_t>(last - first + 1, INT_MAX));
  };
  return {side(window.min.x, window.max.x), side(window.min.y, window.max.y)};
}

// The picture is the display window. The data window may be smaller or larger, so the frame first holds both.
void read_exr_pixels(Imf::MultiPartInputFile& file, const ExrChannels& channels, const FrameRing& ring,
                     const std::filesystem::path& path, FramePtr& result) {
  const Imf::Header& header = file.header(0);
  const Imath::Box2i shown = header.displayWindow();
  Imath::Box2i both = shown;
  both.extendBy(header.dataWindow());
  check_frame_size(size_of_window(both), path);
  Imf::InputPart part(file, 0);

  const FramePtr whole = ring.allocate(channels.format(), size_of_window(both));
  std::fill_n(whole->buf[0]->data, whole->buf[0]->size, 0);
  whole->sample_aspect_ratio = av_d2q(header.pixelAspectRatio(), UINT16_MAX);
  FramePtr frame = clone_frame(*whole);
  frame->crop_left = shown.min.x - both.min.x;
  frame->crop_top = shown.min.y - both.min.y;
  frame->crop_right = both.max.x - shown.max.x;
  frame->crop_bottom = both.max.y - shown.max.y;
  check(av_frame_apply_cropping(frame.get(), AV_FRAME_CROP_UNALIGNED), path, "crop to the display window");
  result = std::move(frame);

  Imf::FrameBuffer slices;
  for (const auto& [name, plane] : channels.planes()) {
    slices.insert(name, Imf::Slice::Make(Imf::FLOAT, whole->data[plane], both, sizeof(float), whole->linesize[plane]));
  }
  part.setFrameBuffer(slices);
  part.readPixels(header.dataWindow().min.y, header.dataWindow().max.y);
  if (channels.colours.size() > 1 || channels.alpha.empty()) return;
  // No format of floats has gray with alpha.
  for (const int plane : {1, 2})
    std::copy_n(whole->data[0], std::ptrdiff_t{whole->linesize[0]} * whole->height, whole->data[plane]);
}

std::optional<Imf::Header> exr_header(std::string_view file) {
  if (file.size() < 4 || !Imf::isImfMagic(file.data())) return std::nullopt;
  Imf::StdISStream bytes;
  bytes.str(std::string(file));
  return Imf::MultiPartInputFile(bytes, 0).header(0);
}

ExrChannels channels_to_write(const AVFrame& frame, const std::optional<Imf::Header>& source,
                              const EncodeSettings& settings, const std::filesystem::path& name) {
  if (source) {
    ExrChannels kept = choose_exr_channels(source->channels());
    if (!kept.left_over.empty() && !settings.drop.contains(Extra::data)) {
      throw UsageError(name.string() + ": only colour and alpha can be corrected, and not the input's " +
                       listed_channels(kept.left_over) + "; save those as files of their own, or use --drop data");
    }
    if (kept.format() == frame.format) return kept;
  }
  if (frame.format == AV_PIX_FMT_GRAYF32) return {{"Y"}};
  return {{"R", "G", "B"}, frame.format == AV_PIX_FMT_GBRAPF32 ? "A" : ""};
}

std::vector<half> plane_as_halves(const AVFrame& frame, int plane) {
  std::vector<half> halves(static_cast<std::size_t>(frame.width) * frame.height);
  for (std::ptrdiff_t y = 0; y < frame.height; ++y) {
    const auto* row = reinterpret_cast<const float*>(frame.data[plane] + y * frame.linesize[plane]);
    // A filter's overshoot must not turn the brightest value into infinity.
    const auto narrowed = [](float value) {
      return half(std::isinf(value) ? value : std::clamp<float>(value, -HALF_MAX, HALF_MAX));
    };
    std::transform(row, row + frame.width, halves.begin() + y * frame.width, narrowed);
  }
  return halves;
}

// FFmpeg numbers compressions and types as OpenEXR does.
template <class Enum>
Enum exr_option(AVCodecContext& encoder, const char* key) {
  std::int64_t value = 0;
  av_opt_get_int(encoder.priv_data, key, 0, &value);
  return static_cast<Enum>(value);
}

}  // namespace

void read_exr(const std::filesystem::path& path, const FrameRing& ring, DecodedStill& still) {
  still.lossless = true;
  try {
    Imf::MultiPartInputFile file(path.c_str(), 0);
    const ExrChannels channels = choose_exr_channels(file.header(0).channels());
    if (const std::string reason = exr_objection(file, channels); !reason.empty())
      throw Error(path.string() + ": " + reason);
    Imath::Box2i both = file.header(0).displayWindow();
    both.extendBy(file.header(0).dataWindow());
    if (both != file.header(0).displayWindow()) still.extras.insert("the pixels outside its display window");
    read_exr_pixels(file, channels, ring, path, still.frame);
  } catch (const Iex::BaseExc& failure) {
    // Its messages begin with the file's name, in a sentence of their own.
    const std::string_view text = failure.what();
    const std::size_t name_end = text.rfind("\". ");
    still.complaint = printable(text.substr(name_end == text.npos ? 0 : name_end + 3), 200);
  }
}

void add_exr_losses(std::string_view source_file, AVCodecID output, const EncodeSettings& settings, TagLosses& losses) {
  const std::optional<Imf::Header> source = exr_header(source_file);
  if (!source) return;
  const std::vector<std::string> left_over = choose_exr_channels(source->channels()).left_over;
  if (!left_over.empty() && !settings.drop.contains(Extra::data))
    losses.not_kept.insert("the channels " + listed_channels(left_over));
  if (settings.drop.contains(Extra::tags)) return;
  for (auto entry = source->begin(); entry != source->end(); ++entry) {
    const std::string_view name = entry.name();
    if (std::ranges::count(untrue_attributes, name) > 0) {
      losses.untrue.insert(fmt::format("the attribute {}", name));
    } else if (output != AV_CODEC_ID_EXR && std::ranges::count(storage_attributes, name) == 0 &&
               !name.starts_with("screenWindow")) {
      losses.not_kept.insert("its EXR attributes");
    }
  }
}

std::string encode_exr(const AVFrame& frame, AVCodecContext& encoder, std::string_view source_file,
                       const EncodeSettings& settings, const std::filesystem::path& name) {
  const std::optional<Imf::Header> source = exr_header(source_file);
  Imf::Header header(frame.width, frame.height);
  header.compression() = exr_option<Imf::Compression>(encoder, "compression");
  if (frame.sample_aspect_ratio.num > 0)
    header.pixelAspectRatio() = static_cast<float>(av_q2d(frame.sample_aspect_ratio));
  if (source && !settings.drop.contains(Extra::tags)) {
    for (auto entry = source->begin(); entry != source->end(); ++entry) {
      if (std::ranges::count(storage_attributes, entry.name()) + std::ranges::count(untrue_attributes, entry.name()) ==
          0)
        header.insert(entry.name(), entry.attribute());
    }
  }

  Imf::FrameBuffer slices;
  std::array<std::vector<half>, 4> halves;
  for (const auto& [channel, plane] : channels_to_write(frame, source, settings, name).planes()) {
    const Imf::Channel* before = source ? source->channels().findChannel(channel) : nullptr;
    const bool keeps_type = before != nullptr && !settings.codec_options.contains("format");
    const Imf::PixelType type = keeps_type ? before->type : exr_option<Imf::PixelType>(encoder, "format");
    header.channels().insert(channel, Imf::Channel(type));
    if (type == Imf::HALF) halves.at(plane) = plane_as_halves(frame, plane);
    slices.insert(channel, type == Imf::HALF ? Imf::Slice::Make(type, halves.at(plane).data(), header.dataWindow())
                                             : Imf::Slice::Make(type, frame.data[plane], header.dataWindow(),
                                                                sizeof(float), frame.linesize[plane]));
  }
  Imf::StdOSStream bytes;
  {
    Imf::OutputFile file(bytes, header, 0);  // It writes its index as it closes.
    file.setFrameBuffer(slices);
    file.writePixels(frame.height);
  }
  return bytes.str();
}

}  // namespace undistort
