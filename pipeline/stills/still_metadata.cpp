#include "pipeline/stills/still_metadata.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <array>
#include <cmath>
#include <exiv2/exiv2.hpp>
#include <mutex>

#include "config/log.h"
#include "pipeline/stills/jpeg_layout.h"
#include "pipeline/stills/png_chunks.h"
#include "warp/error.h"

namespace undistort {
namespace {

using ImagePtr = std::unique_ptr<Exiv2::Image>;

constexpr const char* orientation_key = "Exif.Image.Orientation";
// For the tag's values, from 1.
constexpr std::array<Orientation, 8> exif_orientations{
    {{0, false}, {0, true}, {2, false}, {2, true}, {3, true}, {1, false}, {1, true}, {3, false}}};

// Keys, or their beginnings, that speak of the old pixels or of how the old file stored them.
constexpr std::array stale_keys = {"Exif.Thumbnail.",
                                   "Exif.Image2.",
                                   "Exif.Image3.",
                                   "Exif.SubImage",
                                   "Exif.SubThumb",
                                   "Exif.MpfInfo.",
                                   "Exif.Image.NewSubfileType",
                                   "Exif.Image.ImageWidth",
                                   "Exif.Image.ImageLength",
                                   "Exif.Image.BitsPerSample",
                                   "Exif.Image.Compression",
                                   "Exif.Image.PhotometricInterpretation",
                                   "Exif.Image.FillOrder",
                                   "Exif.Image.Strip",
                                   "Exif.Image.SamplesPerPixel",
                                   "Exif.Image.RowsPerStrip",
                                   "Exif.Image.PlanarConfiguration",
                                   "Exif.Image.Predictor",
                                   "Exif.Image.ColorMap",
                                   "Exif.Image.Tile",
                                   "Exif.Image.SubIFDs",
                                   "Exif.Image.ExtraSamples",
                                   "Exif.Image.SampleFormat",
                                   "Exif.Image.JPEG",
                                   "Exif.Image.YCbCrSubSampling",
                                   "Exif.Image.InterColorProfile",
                                   "Exif.Image.XMLPacket",
                                   "Exif.Image.IPTCNAA",
                                   "Exif.Image.FocalLength",
                                   "Exif.Image.FocalPlane",
                                   "Exif.Photo.SubjectArea",
                                   "Exif.Photo.SubjectLocation",
                                   "Xmp.exif.Focal",
                                   "Xmp.exif.Pixel",
                                   "Xmp.tiff.Image",
                                   "Xmp.xmp.Thumbnails",
                                   "Xmp.GPano.",
                                   "Xmp.mwg-rs.",
                                   "Xmp.Camera.ModelType",
                                   "Xmp.Camera.PrincipalPoint",
                                   "Xmp.Camera.Perspective",
                                   "Xmp.Camera.Fisheye",
                                   "Xmp.drone-dji.Dewarp",
                                   "Xmp.drone-dji.Calibrated",
                                   "Xmp.Container.",
                                   "Xmp.GContainer.",
                                   "Xmp.hdrgm.",
                                   "Xmp.GCamera.MotionPhoto",
                                   "Xmp.GCamera.MicroVideo",
                                   "Xmp.GDepth.",
                                   "Xmp.GImage."};

// All of a file that may hold tags: for a JPEG, what precedes its scan.
std::string_view tagged_part(std::string_view file) {
  const std::optional<JpegLayout> jpeg = read_jpeg_layout(file);
  return jpeg ? file.substr(0, jpeg->scan_start) : file;
}

// Exiv2's XMP toolkit and its table of namespaces are global. The rest of it needs no lock.
std::unique_lock<std::mutex> lock_exiv2(bool may_meet_xmp = true) {
  static std::once_flag once;
  std::call_once(once, [] {
    Exiv2::LogMsg::setHandler([](int /*level*/, const char* message) { logger().debug("Exiv2: {}", message); });
  });
  static std::mutex mutex;
  return may_meet_xmp ? std::unique_lock(mutex) : std::unique_lock<std::mutex>();
}

bool mentions_xmp(std::string_view segments) {
  return segments.find("ns.adobe.com") != segments.npos || segments.find("rdf-syntax") != segments.npos;
}

bool may_hold_xmp(std::string_view file) {
  const std::optional<JpegLayout> jpeg = read_jpeg_layout(file);
  return jpeg ? mentions_xmp(file.substr(0, jpeg->scan_start)) : !file.empty();
}

// Null if Exiv2 does not know this type of file, or cannot follow its metadata.
ImagePtr open_image(std::string_view file) {
  try {
    ImagePtr image(Exiv2::ImageFactory::open(reinterpret_cast<const Exiv2::byte*>(file.data()), file.size()).release());
    image->readMetadata();
    if (const std::string_view exif = png_exif(file); !exif.empty() && image->exifData().empty()) {
      Exiv2::ExifParser::decode(image->exifData(), reinterpret_cast<const Exiv2::byte*>(exif.data()), exif.size());
    }
    return image;
  } catch (const std::exception& error) {
    logger().debug("Exiv2: {}", error.what());
    return nullptr;
  }
}

std::optional<double> exif_number(const Exiv2::ExifData& exif, const std::string& key) {
  const auto found = exif.findKey(Exiv2::ExifKey(key));
  return found == exif.end() || found->count() == 0 ? std::nullopt : std::optional<double>(found->toFloat());
}

template <class Data, class Test>
void erase_keys(Data& data, Test is_unwanted) {
  for (auto entry = data.begin(); entry != data.end();) entry = is_unwanted(entry->key()) ? data.erase(entry) : ++entry;
}

bool is_stale_key(const std::string& key) {
  return std::ranges::any_of(stale_keys, [&](const char* stale) { return key.starts_with(stale); });
}

// Photogrammetry tools take the focal length in pixels from these tags, in either of two ways.
void correct_exif(Exiv2::ExifData& exif, const StillHeritage& heritage) {
  const auto scale = [&](const std::string& key, std::optional<double> factor) {
    const std::optional<double> value = exif_number(exif, key);
    if (!value || factor == 1) return;
    if (!factor) {
      erase_keys(exif, [&](const std::string& other) { return other == key; });
    } else if (exif[key].typeId() == Exiv2::unsignedShort) {
      exif[key] = static_cast<std::uint16_t>(std::clamp(std::round(*value * *factor), 0.0, 65535.0));
    } else {
      const Exiv2::Rational scaled = Exiv2::floatToRationalCast(static_cast<float>(*value * *factor));
      exif[key] = Exiv2::URational(scaled.first, scaled.second);
    }
  };
  const Size from = heritage.source_size;
  const Size to = heritage.output_size;
  const double widening = static_cast<double>(to.width) / from.width;
  // The 35 mm equivalent goes by the diagonal.
  const double diagonal_gain = widening * std::hypot(from.width, from.height) / std::hypot(to.width, to.height);
  scale("Exif.Photo.FocalLength", heritage.focal_ratio);
  scale("Exif.Photo.FocalLengthIn35mmFilm",
        heritage.focal_ratio ? std::optional(*heritage.focal_ratio * diagonal_gain) : std::nullopt);
  scale("Exif.Photo.FocalPlaneXResolution", widening);
  scale("Exif.Photo.FocalPlaneYResolution", widening);
  for (const auto& [key, side] :
       {std::pair{"Exif.Photo.PixelXDimension", to.width}, {"Exif.Photo.PixelYDimension", to.height}}) {
    if (exif_number(exif, key)) exif[key] = static_cast<std::uint32_t>(side);
  }
}

// Exiv2 0.28 takes the profile by move, and 0.27 by reference.
template <class Image>
void set_icc_profile(Image& image, std::string_view profile) {
  Exiv2::DataBuf buffer(reinterpret_cast<const Exiv2::byte*>(profile.data()), profile.size());
  if constexpr (requires { image.setIccProfile(buffer, false); }) {
    image.setIccProfile(buffer, false);
  } else {
    image.setIccProfile(std::move(buffer), false);
  }
}

std::string content_of(Exiv2::Image& image) {
  std::string content(image.io().size(), '\0');
  image.io().seek(0, Exiv2::BasicIo::beg);
  image.io().read(reinterpret_cast<Exiv2::byte*>(content.data()), content.size());
  return content;
}

// A JPEG's first segment gives its density, and so its size in print.
void carry_jfif_density(std::string_view source, std::string& encoded) {
  constexpr std::size_t density_at = 13;
  constexpr std::size_t density_bytes = 5;
  const auto is_jfif = [](std::string_view file) {
    return file.size() > 20 && file.starts_with("\xff\xd8\xff\xe0") && file.substr(6, 4) == "JFIF";
  };
  if (is_jfif(source) && is_jfif(encoded))
    encoded.replace(density_at, density_bytes, source.substr(density_at, density_bytes));
}

// Exiv2 leaves a TIFF file's structure alone. There FFmpeg has written 72 dpi, and called any extra channel alpha.
void carry_tiff_structure(const Exiv2::ExifData& source, bool has_extra_band, std::string& encoded) {
  constexpr std::size_t entry_bytes = 12;
  if (!encoded.starts_with("II*")) return;
  char* const directory = &encoded[AV_RL32(&encoded[4])];
  for (std::size_t i = 0; i < AV_RL16(directory); ++i) {
    const Exiv2::ExifKey key(AV_RL16(directory + 2 + i * entry_bytes), "Image");
    char* const value = directory + 2 + i * entry_bytes + 8;
    if (key.tagName() == "ExtraSamples" && has_extra_band) AV_WL16(value, 0);
    const auto inherited = source.findKey(key);
    if (inherited == source.end() || inherited->count() == 0) continue;
    const auto [above, below] = inherited->toRational();
    if (key.tagName() == "ResolutionUnit") AV_WL16(value, above);
    if (key.tagName().ends_with("Resolution")) {
      AV_WL32(&encoded[AV_RL32(value)], above);
      AV_WL32(&encoded[AV_RL32(value) + 4], below);
    }
  }
}

// When Exiv2 0.27 extends a simple WebP file, it gives the profile the name of the chunk before it.
void mend_webp_profile(std::string& file) {
  constexpr std::size_t second_chunk = 30;
  if (file.starts_with("RIFF") && file.compare(second_chunk, 4, "VP8X") == 0) file.replace(second_chunk, 4, "ICCP");
}

struct Inherited {
  Exiv2::ExifData exif;
  Exiv2::XmpData xmp;
  Exiv2::IptcData iptc;
  std::string comment;
  Exiv2::ByteOrder byte_order = Exiv2::invalidByteOrder;
  bool has_extra_band = false;  // A TIFF file's last channel that is not alpha, but infrared or the like.
};

Inherited inherit_tags(const StillHeritage& heritage) {
  Inherited tags;
  if (const ImagePtr source = heritage.source_file.empty() ? nullptr : open_image(heritage.source_file)) {
    tags = {source->exifData(), source->xmpData(), source->iptcData(), source->comment(), source->byteOrder()};
    tags.has_extra_band = exif_number(tags.exif, "Exif.Image.ExtraSamples") == 0;
  }
  if (tags.comment.starts_with("Lavc") || tags.comment.starts_with("CS=ITU601"))
    tags.comment.clear();  // FFmpeg's marks.
  const auto is_unwanted = [&](const std::string& key) {
    return is_stale_key(key) || (!heritage.keep_orientation && key.ends_with(".Orientation"));
  };
  erase_keys(tags.exif, is_unwanted);
  erase_keys(tags.xmp, is_unwanted);
  correct_exif(tags.exif, heritage);
  if (heritage.keep_orientation && heritage.source_file.empty() && heritage.orientation != Orientation{}) {
    tags.exif[orientation_key] = static_cast<std::uint16_t>(std::ranges::find(exif_orientations, heritage.orientation) -
                                                            exif_orientations.begin() + 1);
  }
  return tags;
}

// Every TIFF file has these, whatever it shows.
bool is_boilerplate(const Exiv2::Exifdatum& entry) {
  const std::string name = entry.tagName();
  return name.find("Resolution") != name.npos || name == "Software" || name == "PageNumber" ||
         (name == "Orientation" && entry.toString() == "1");
}

}  // namespace

Orientation still_orientation(std::string_view file) {
  // A JPEG's EXIF segment goes alone, so that its XMP needs no lock.
  const std::optional<JpegLayout> jpeg = read_jpeg_layout(file);
  if (jpeg && jpeg->exif.empty()) return {};
  const std::string exif_only = jpeg ? "\xff\xd8" + std::string(jpeg->exif) + "\xff\xd9" : "";
  const auto lock = lock_exiv2(!jpeg || mentions_xmp(jpeg->exif));
  const ImagePtr image = open_image(jpeg ? exif_only : file);
  const double orientation = image ? exif_number(image->exifData(), orientation_key).value_or(1) : 1;
  return orientation >= 1 && orientation <= 8 ? exif_orientations[static_cast<int>(orientation) - 1] : Orientation{};
}

std::string with_metadata(std::string encoded, const StillHeritage& heritage, const std::filesystem::path& name) {
  carry_jfif_density(heritage.source_file, encoded);
  encoded = carry_png_chunks(heritage.source_file, std::move(encoded));

  const auto lock = lock_exiv2(may_hold_xmp(heritage.source_file));
  Inherited tags = inherit_tags(heritage);
  carry_tiff_structure(tags.exif, tags.has_extra_band, encoded);
  const bool has_tags = !std::all_of(tags.exif.begin(), tags.exif.end(), is_boilerplate) || !tags.xmp.empty() ||
                        !tags.iptc.empty() || !heritage.icc_profile.empty();
  if (!has_tags && tags.exif.empty() && tags.comment.empty()) return encoded;
  // Exiv2 would copy a JPEG's scan several times.
  const std::string_view head = tagged_part(encoded);
  const ImagePtr image = open_image(head);
  const auto holds = [&](Exiv2::MetadataId kind) { return image && (image->checkMode(kind) & Exiv2::amWrite) != 0; };
  if (!holds(Exiv2::mdExif)) {
    if (!has_tags) return encoded;
    throw UsageError(name.string() +
                     ": this type of file cannot hold the input's EXIF tags, orientation or colour "
                     "profile; use .png, .jpg or .tiff, or --drop tags,rotation");
  }

  try {
    // A TIFF file's own structure is among its tags, and stays.
    for (const Exiv2::Exifdatum& entry : image->exifData()) {
      if (tags.exif.findKey(Exiv2::ExifKey(entry.key())) == tags.exif.end()) tags.exif.add(entry);
    }
    if (image->byteOrder() == Exiv2::invalidByteOrder) image->setByteOrder(tags.byte_order);
    image->setExifData(is_png(encoded) ? Exiv2::ExifData() : tags.exif);
    image->setXmpData(tags.xmp);
    if (holds(Exiv2::mdIptc)) image->setIptcData(tags.iptc);
    if (holds(Exiv2::mdComment)) image->setComment(tags.comment);
    if (!heritage.icc_profile.empty()) set_icc_profile(*image, heritage.icc_profile);
    image->writeMetadata();
    std::string file = content_of(*image);
    file.append(encoded, head.size());
    mend_webp_profile(file);
    if (is_png(file) && !tags.exif.empty()) {
      Exiv2::Blob exif;
      Exiv2::ExifParser::encode(exif, tags.byte_order == Exiv2::bigEndian ? Exiv2::bigEndian : Exiv2::littleEndian,
                                tags.exif);
      add_png_exif(file, {reinterpret_cast<const char*>(exif.data()), exif.size()});
    }
    return file;
  } catch (const std::exception& error) {
    throw Error(name.string() + ": cannot write the input's tags (--drop tags leaves them out): " + error.what());
  }
}

}  // namespace undistort
