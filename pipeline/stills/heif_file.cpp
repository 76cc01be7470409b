#include "pipeline/stills/heif_file.h"

extern "C" {
#include <libavutil/imgutils.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>

#include "config/document/text.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/stills/heif_items.h"
#include "warp/error.h"
#include "warp/shared_library.h"

#ifdef UNDISTORT_HAS_HEIF
#include <libheif/heif.h>
#endif

namespace undistort {

constexpr const char* coded_format_key = "heif_coded_format";

AVPixelFormat heif_coded_format(const AVFrame& frame) {
  return av_get_pix_fmt(std::string(tag_value(frame.metadata, coded_format_key)).c_str());
}

#ifdef UNDISTORT_HAS_HEIF

namespace {

// The function heif_NAME of the loaded library.
#define HEIF(name) (heif_library().function<decltype(heif_##name)>("heif_" #name))

const SharedLibrary& heif_library() {
  static const SharedLibrary library = [] {
    const SharedLibrary loaded("libheif.so.1");
    loaded.function<decltype(heif_init)>("heif_init")(nullptr);  // It finds the codecs' plugins.
    return loaded;
  }();
  return library;
}

void require_libheif(const std::filesystem::path& name) {
  try {
    heif_library();
  } catch (const Error& error) {
    throw Error(fmt::format("{}: HEIC and AVIF stills need libheif; install it ({})", name.string(), error.what()));
  }
}

template <class Object, class Free>
std::unique_ptr<Object, Free> heif_owner(Object* object, Free free) {
  return {object, free};
}

// An error of libheif's. Its text lasts only as long as the object that gave it, so this is a copy.
struct HeifFailure : std::runtime_error {
  explicit HeifFailure(const heif_error& error) : std::runtime_error(printable(error.message, 200)), code(error.code) {}
  heif_error_code code;
};

void heif_check(const heif_error& error) {
  if (error.code != heif_error_Ok) throw HeifFailure(error);
}

// In the order of heif_chroma's values.
constexpr std::array<const char*, 4> heif_subsamplings = {"400", "420", "422", "444"};

// `family` is "gray", "gbrp", "yuva420p" or the like.
AVPixelFormat format_with_depth(const std::string& family, int depth) {
  return av_get_pix_fmt((depth == 8 ? family : family + std::to_string(depth)).c_str());
}

AVPixelFormat heif_yuv_format(int chroma_format, bool has_alpha, int depth) {
  return format_with_depth(fmt::format("yuv{}{}p", has_alpha ? "a" : "", heif_subsamplings.at(chroma_format)), depth);
}

// Our colours are not multiplied by alpha, which is in the frame's last plane.
template <class Sample>
void divide_by_alpha(AVFrame& frame, std::uint32_t white) {
  for (std::ptrdiff_t y = 0; y < frame.height; ++y) {
    const auto row = [&](int plane) {
      return reinterpret_cast<Sample*>(frame.data[plane] + y * frame.linesize[plane]);
    };
    const auto divide = [&](std::uint32_t value, std::uint32_t alpha) {
      return alpha > 0 ? std::min(white, (value * white + alpha / 2) / alpha) : value;
    };
    for (const int plane : {0, 1, 2}) std::transform(row(plane), row(plane) + frame.width, row(3), row(plane), divide);
  }
}

// libheif 1.15 makes RGB of gray tiles, and green is then the gray.
FramePtr frame_from_heif(heif_image* image, bool is_gray, const FrameRing& ring, const std::filesystem::path& path) {
  std::vector<heif_channel> channels{heif_channel_G, heif_channel_B, heif_channel_R, heif_channel_Alpha};
  std::erase_if(channels, [&](heif_channel channel) { return HEIF(image_has_channel)(image, channel) == 0; });
  if (is_gray || channels.size() < 3) channels = {channels.size() < 3 ? heif_channel_Y : heif_channel_G};
  const auto shape_of = [&](heif_channel channel) {
    return std::pair(Size{HEIF(image_get_width)(image, channel), HEIF(image_get_height)(image, channel)},
                     HEIF(image_get_bits_per_pixel_range)(image, channel));
  };
  const auto [size, depth] = shape_of(channels.front());
  check_frame_size(size, path);
  const AVPixelFormat format = format_with_depth(channels.size() == 1   ? "gray"
                                                 : channels.size() == 3 ? "gbrp"
                                                                        : "gbrap",
                                                 depth);
  if (format == AV_PIX_FMT_NONE || shape_of(channels.back()) != shape_of(channels.front())) {
    throw Error(path.string() + ": has samples or alpha of an unusual size, which cannot be read; save it as PNG");
  }
  FramePtr frame = ring.allocate(format, size);
  for (std::size_t plane = 0; plane < channels.size(); ++plane) {
    int pitch = 0;
    const std::uint8_t* rows = HEIF(image_get_plane_readonly)(image, channels[plane], &pitch);
    av_image_copy_plane(frame->data[plane], frame->linesize[plane], rows, pitch, size.width * (depth > 8 ? 2 : 1),
                        size.height);
  }
  return frame;
}

// The numbers of colour spaces are H.273's, in libheif and FFmpeg alike. Returns whether the file holds RGB itself.
bool describe_heif_colours(const heif_image_handle* handle, const heif_image* image, AVFrame& frame) {
  if (const std::size_t size = HEIF(image_handle_get_raw_color_profile_size)(handle); size > 0) {
    heif_check(HEIF(image_handle_get_raw_color_profile)(
        handle, allocated(av_frame_new_side_data(&frame, AV_FRAME_DATA_ICC_PROFILE, size))->data));
  }
  heif_color_profile_nclx* found = nullptr;
  if (HEIF(image_handle_get_nclx_color_profile)(handle, &found).code != heif_error_Ok &&
      HEIF(image_get_nclx_color_profile)(image, &found).code != heif_error_Ok) {
    return false;
  }
  const auto colours = heif_owner(found, HEIF(nclx_color_profile_free));
  frame.color_primaries = static_cast<AVColorPrimaries>(colours->color_primaries);
  frame.color_trc = static_cast<AVColorTransferCharacteristic>(colours->transfer_characteristics);
  const bool is_bare_luma = HEIF(image_has_channel)(image, heif_channel_Y) != 0;
  frame.color_range = is_bare_luma && colours->full_range_flag == 0 ? AVCOL_RANGE_MPEG : AVCOL_RANGE_JPEG;
  return colours->matrix_coefficients == heif_matrix_coefficients_RGB_GBR;
}

void decode_heif(const HeifItems& items, const std::filesystem::path& path, const FrameRing& ring,
                 DecodedStill& still) {
  const std::string file = items.for_decoding();
  const auto context = heif_owner(allocated(HEIF(context_alloc)()), HEIF(context_free));
  heif_check(HEIF(context_read_from_memory_without_copy)(context.get(), file.data(), file.size(), nullptr));
  heif_image_handle* handle = nullptr;
  heif_check(HEIF(context_get_primary_image_handle)(context.get(), &handle));
  const auto handle_owner = heif_owner(handle, HEIF(image_handle_release));
  check_frame_size({HEIF(image_handle_get_width)(handle), HEIF(image_handle_get_height)(handle)}, path);

  // libheif 1.15 makes RGB of every colour picture, even on the way to YUV.
  const bool has_alpha = HEIF(image_handle_has_alpha_channel)(handle) != 0;
  const bool is_gray = items.chroma_format() == 0 && !has_alpha;
  heif_image* image = nullptr;
  heif_check(HEIF(decode_image)(handle, &image, is_gray ? heif_colorspace_undefined : heif_colorspace_RGB,
                                is_gray ? heif_chroma_undefined : heif_chroma_444, nullptr));
  const auto image_owner = heif_owner(image, HEIF(image_release));
  FramePtr frame = frame_from_heif(image, is_gray, ring, path);
  const int depth = sample_depth(pixel_format_of(*frame));
  if (frame->data[3] != nullptr && HEIF(image_handle_is_premultiplied_alpha)(handle) != 0) {
    (depth > 8 ? divide_by_alpha<std::uint16_t> : divide_by_alpha<std::uint8_t>)(*frame, (1U << depth) - 1);
  }
  std::uint32_t across = 1;
  std::uint32_t down = 1;
  HEIF(image_get_pixel_aspect_ratio)(image, &across, &down);
  if (across != down && down > 0) frame->sample_aspect_ratio = av_d2q(1.0 * across / down, UINT16_MAX);
  // Nothing says that a file is lossless, but encoders store RGB only for that.
  still.lossless = describe_heif_colours(handle, image, *frame);
  if (!still.lossless && items.chroma_format() > 0) {
    const AVPixelFormat coded = heif_yuv_format(items.chroma_format(), frame->data[3] != nullptr, depth);
    av_dict_set(&frame->metadata, coded_format_key, av_get_pix_fmt_name(coded), 0);
  }
  still.frame = std::move(frame);
}

heif_compression_format heif_compression(AVCodecID codec) {
  return codec == AV_CODEC_ID_AV1 ? heif_compression_AV1 : heif_compression_HEVC;
}

heif_chroma heif_chroma_of(const AVFrame& frame) {
  const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(pixel_format_of(frame));
  return static_cast<heif_chroma>(pixels.nb_components == 1 ? 0 : 3 - pixels.log2_chroma_w - pixels.log2_chroma_h);
}

// The planes of RGB go in as they are, green first, under the identity matrix.
void fill_heif_image(const AVFrame& frame, heif_image* image) {
  constexpr std::array channels{heif_channel_Y, heif_channel_Cb, heif_channel_Cr, heif_channel_Alpha};
  const PixelLayout& layout = *native_layout(pixel_format_of(frame));
  for (int plane = 0; plane < layout.plane_count(); ++plane) {
    const Size extent = layout.plane_extent(plane, size_of(frame));
    heif_check(HEIF(image_add_plane)(image, channels.at(plane), extent.width / layout.sample_bytes(), extent.height,
                                     sample_depth(pixel_format_of(frame))));
    int pitch = 0;
    std::uint8_t* rows = HEIF(image_get_plane)(image, channels.at(plane), &pitch);
    av_image_copy_plane(rows, pitch, frame.data[plane], frame.linesize[plane], extent.width, extent.height);
  }
  const auto colours = heif_owner(allocated(HEIF(nclx_color_profile_alloc)()), HEIF(nclx_color_profile_free));
  // Numbers that libheif does not know stay unspecified.
  HEIF(nclx_color_profile_set_color_primaries)(colours.get(), frame.color_primaries);
  HEIF(nclx_color_profile_set_transfer_characteristics)(colours.get(), frame.color_trc);
  HEIF(nclx_color_profile_set_matrix_coefficients)(colours.get(), frame.colorspace);
  colours->full_range_flag = 1;
  heif_check(HEIF(image_set_nclx_color_profile)(image, colours.get()));
  if (const AVRational aspect = frame.sample_aspect_ratio; aspect.num > 0)
    HEIF(image_set_pixel_aspect_ratio)(image, aspect.num, aspect.den);
}

void add_heif_picture(heif_context* context, const AVFrame& frame, const HeifSettings& settings) {
  const heif_chroma chroma = heif_chroma_of(frame);
  const bool is_gray = chroma == heif_chroma_monochrome;
  heif_image* image = nullptr;
  heif_check(HEIF(image_create)(frame.width, frame.height, is_gray ? heif_colorspace_monochrome : heif_colorspace_YCbCr,
                                chroma, &image));
  const auto image_owner = heif_owner(image, HEIF(image_release));
  fill_heif_image(frame, image);
  if (const std::string_view profile = settings.icc_profile; !profile.empty())
    heif_check(HEIF(image_set_raw_color_profile)(image, "prof", profile.data(), profile.size()));

  heif_encoder* encoder = nullptr;
  heif_check(HEIF(context_get_encoder_for_format)(context, heif_compression(settings.codec), &encoder));
  const auto encoder_owner = heif_owner(encoder, HEIF(encoder_release));
  heif_check(settings.quality ? HEIF(encoder_set_lossy_quality)(encoder, *settings.quality)
                              : HEIF(encoder_set_lossless)(encoder, 1));
  if (!is_gray) heif_check(HEIF(encoder_set_parameter)(encoder, "chroma", heif_subsamplings.at(chroma)));
  // For x265 and for the AV1 encoders; each rejects the other's. Slower settings save a sixth of the bytes in thrice
  // the time.
  HEIF(encoder_set_parameter)(encoder, "preset", "ultrafast");
  HEIF(encoder_set_parameter)(encoder, "speed", "8");

  const auto options = heif_owner(allocated(HEIF(encoding_options_alloc)()), HEIF(encoding_options_free));
  options->image_orientation = static_cast<heif_orientation>(settings.exif_orientation);
  // With no such box, readers take a picture for sRGB in full-range BT.601.
  const bool is_usual = frame.colorspace == AVCOL_SPC_BT470BG && !has_unusual_colours(frame);
  options->macOS_compatibility_workaround_no_nclx_profile = is_usual && settings.codec == AV_CODEC_ID_HEVC ? 1 : 0;
  options->save_two_colr_boxes_when_ICC_and_nclx_available = is_usual ? 0 : 1;
  heif_image_handle* handle = nullptr;
  heif_check(HEIF(context_encode_image)(context, image, encoder, options.get(), &handle));
  const auto handle_owner = heif_owner(handle, HEIF(image_handle_release));
  const auto& [exif, xmp] = settings.tags;
  if (!exif.empty()) heif_check(HEIF(context_add_exif_metadata)(context, handle, exif.data(), std::ssize(exif)));
  if (!xmp.empty()) heif_check(HEIF(context_add_XMP_metadata)(context, handle, xmp.data(), std::ssize(xmp)));
}

heif_error append_heif_bytes(heif_context* /*context*/, const void* bytes, std::size_t size, void* file) {
  static_cast<std::string*>(file)->append(static_cast<const char*>(bytes), size);
  return {heif_error_Ok, heif_suberror_Unspecified, ""};
}

}  // namespace

void read_heif(const std::filesystem::path& path, const FrameRing& ring, DecodedStill& still) {
  require_libheif(path);
  const HeifItems items(still.content);
  if (HEIF(have_decoder_for_format)(heif_compression(still.codec)) == 0) {
    throw Error(fmt::format("{}: libheif has no decoder for {}; install its plugin", path.string(),
                            avcodec_get_name(still.codec)));
  }
  try {
    decode_heif(items, path, ring, still);
  } catch (const HeifFailure& failure) {
    if (failure.code == heif_error_Unsupported_feature && items.survey().flaw.empty())
      throw Error(path.string() + ": is a HEIF picture of a kind that libheif cannot read: " + failure.what());
    still.complaint = failure.what();
  }
}

std::vector<AVPixelFormat> heif_pixel_formats(AVCodecID codec, bool is_lossless, const std::filesystem::path& name) {
  require_libheif(name);
  if (HEIF(have_encoder_for_format)(heif_compression(codec)) == 0) {
    throw UsageError(
        fmt::format("{}: libheif has no encoder for {}; install its plugin, or write .jpg or .png "
                    "(--still-type in a batch)",
                    name.string(), avcodec_get_name(codec)));
  }
  std::vector<AVPixelFormat> formats;
  // Older versions give libaom the 12-bit profile for 10-bit samples, at which it aborts.
  const bool has_10_bits = codec != AV_CODEC_ID_AV1 || HEIF(get_version_number)() >= LIBHEIF_MAKE_VERSION(1, 15, 2);
  for (const int depth : {8, has_10_bits ? 10 : 12, 12}) {
    formats.push_back(format_with_depth("gray", depth));
    for (const bool has_alpha : {false, true}) {
      if (is_lossless) formats.push_back(format_with_depth(has_alpha ? "gbrap" : "gbrp", depth));
      for (const int chroma_format : {1, 2, 3}) formats.push_back(heif_yuv_format(chroma_format, has_alpha, depth));
    }
  }
  std::erase(formats, AV_PIX_FMT_NONE);
  return formats;
}

std::string encode_heif(const AVFrame& frame, const HeifSettings& settings, const std::filesystem::path& name) {
  const auto context = heif_owner(allocated(HEIF(context_alloc)()), HEIF(context_free));
  std::string file;
  try {
    add_heif_picture(context.get(), frame, settings);
    heif_writer writer{1, append_heif_bytes};
    heif_check(HEIF(context_write)(context.get(), &writer, &file));
  } catch (const HeifFailure& failure) {
    throw Error(name.string() + ": cannot encode: " + failure.what());
  }
  return HeifItems(file).mended(size_of(frame));
}

#undef HEIF

#else

[[noreturn]] static void refuse_without_libheif(const std::filesystem::path& name) {
  throw Error(name.string() + ": HEIC and AVIF stills need libheif, and this program was built without it");
}

void read_heif(const std::filesystem::path& path, const FrameRing&, DecodedStill&) { refuse_without_libheif(path); }

std::vector<AVPixelFormat> heif_pixel_formats(AVCodecID, bool, const std::filesystem::path& name) {
  refuse_without_libheif(name);
}

std::string encode_heif(const AVFrame&, const HeifSettings&, const std::filesystem::path& name) {
  refuse_without_libheif(name);
}

#endif

}  // namespace undistort
