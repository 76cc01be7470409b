#include "pipeline/stills/still_metadata.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <array>
#include <mutex>

#include "config/log.h"
#include "pipeline/stills/heif_items.h"
#include "pipeline/stills/jpeg_layout.h"
#include "pipeline/stills/png_chunks.h"
#include "pipeline/stills/stale_tags.h"
#include "pipeline/stills/tiff_directory.h"
#include "warp/error.h"

namespace undistort {
namespace {

using ImagePtr = std::unique_ptr<Exiv2::Image>;

constexpr const char* unreadable_tags = "tags that cannot be parsed";
constexpr const char* iptc_tags = "its IPTC tags";
constexpr const char* still_comment = "its comment";

constexpr const char* orientation_key = "Exif.Image.Orientation";
// For the tag's values, from 1.
constexpr std::array<Orientation, 8> exif_orientations{
    {{0, false}, {0, true}, {2, false}, {2, true}, {3, true}, {1, false}, {1, true}, {3, false}}};

// All of a file that may hold tags: for a JPEG, what precedes its scan.
std::string_view tagged_part(std::string_view file) {
  const std::optional<JpegLayout> jpeg = read_jpeg_layout(file);
  return jpeg ? file.substr(0, jpeg->scan_start) : file;
}

// Exiv2 only logs that it has left tags out of an EXIF block, which holds 64 KB.
thread_local bool exiv2_dropped_tags = false;

void take_exiv2_message(int /*level*/, const char* message) {
  exiv2_dropped_tags |= std::string_view(message).find("not encoded") != std::string_view::npos;
  logger().debug("Exiv2: {}", message);
}

// Exiv2's XMP toolkit and its table of namespaces are global. The rest of it needs no lock.
std::unique_lock<std::mutex> lock_exiv2(bool may_meet_xmp = true) {
  static std::once_flag once;
  std::call_once(once, Exiv2::LogMsg::setHandler, take_exiv2_message);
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

const Exiv2::byte* exiv2_bytes(std::string_view bytes) { return reinterpret_cast<const Exiv2::byte*>(bytes.data()); }

// Null if Exiv2 does not know this type of file, or cannot follow its metadata.
ImagePtr open_image(std::string_view file) {
  try {
    ImagePtr image(Exiv2::ImageFactory::open(exiv2_bytes(file), file.size()).release());
    image->readMetadata();
    return image;
  } catch (const std::exception& error) {
    logger().debug("Exiv2: {}", error.what());
    return nullptr;
  }
}

// Exiv2 0.28 takes the profile by move, and 0.27 by reference.
template <class Image>
void set_icc_profile(Image& image, std::string_view profile) {
  Exiv2::DataBuf buffer(exiv2_bytes(profile), profile.size());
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

void read_xmp(std::string_view packet, Inherited& tags, Contents& lost) {
  if (!packet.empty() && Exiv2::XmpParser::decode(tags.xmp, std::string(packet.substr(0, packet.find('\0')))) != 0)
    lost.insert("XMP that cannot be parsed");
}

void read_exif(std::string_view block, Inherited& tags) {
  if (!block.empty()) tags.byte_order = Exiv2::ExifParser::decode(tags.exif, exiv2_bytes(block), block.size());
}

void read_big_tiff_directory(const TiffDirectory& directory, const char* group, Inherited& tags, Contents& lost) {
  for (const TiffDirectory::Entry& entry : directory.entries()) {
    // A maker note is full of offsets into the old file.
    if (entry.tag == EXIFTAG_MAKERNOTE) lost.insert("its maker note");
    const bool is_offset = entry.type > TIFF_DOUBLE || entry.tag == TIFFTAG_EXIFIFD || entry.tag == TIFFTAG_GPSIFD ||
                           entry.tag == TIFFTAG_INTEROPERABILITYIFD || entry.tag == EXIFTAG_MAKERNOTE;
    if (is_offset) continue;
    const auto value = Exiv2::Value::create(static_cast<Exiv2::TypeId>(entry.type));
    value->read(exiv2_bytes(entry.value), entry.value.size(), tags.byte_order);
    tags.exif.add(Exiv2::ExifKey(entry.tag, group), value.get());
  }
}

void read_big_tiff_tags(std::string_view file, Inherited& tags, Contents& lost) {
  const TiffDirectory first(file);
  tags.byte_order = first.is_big_endian() ? Exiv2::bigEndian : Exiv2::littleEndian;
  read_big_tiff_directory(first, "Image", tags, lost);
  for (const auto& [tag, group] : {std::pair{TIFFTAG_EXIFIFD, "Photo"}, {TIFFTAG_GPSIFD, "GPSInfo"}}) {
    for (const TiffDirectory& child : first.children(tag)) read_big_tiff_directory(child, group, tags, lost);
  }
  read_xmp(first.bytes(TIFFTAG_XMLPACKET), tags, lost);
  const std::string_view iptc = first.bytes(TIFFTAG_RICHTIFFIPTC);
  if (!iptc.empty()) Exiv2::IptcParser::decode(tags.iptc, exiv2_bytes(iptc), iptc.size());
}

Inherited read_tags(std::string_view file, Contents& lost) {
  Inherited tags;
  try {
    if (is_heif(file)) {
      const HeifItems items(file);
      read_xmp(items.xmp(), tags, lost);
      read_exif(items.exif(), tags);
    } else if (is_big_tiff(file)) {
      read_big_tiff_tags(file, tags, lost);
    } else if (const ImagePtr image = file.empty() ? nullptr : open_image(file)) {
      tags = {image->exifData(), image->xmpData(), image->iptcData(), image->comment(), image->byteOrder()};
      if (tags.xmp.empty())
        read_xmp(is_tiff(file) ? TiffDirectory(file).bytes(TIFFTAG_XMLPACKET) : image->xmpPacket(), tags, lost);
      if (tags.exif.empty()) read_exif(png_exif(file), tags);
    } else if (const auto jpeg = read_jpeg_layout(file);
               jpeg ? !jpeg->exif.empty() || may_hold_xmp(file) : is_tiff(file)) {
      lost.insert(unreadable_tags);
    }
  } catch (const std::exception& error) {
    logger().debug("Exiv2: {}", error.what());
    lost.insert(unreadable_tags);
  }
  if (is_ffmpeg_comment(tags.comment)) tags.comment.clear();
  tags.has_extra_band = exif_number(tags.exif, "Exif.Image.ExtraSamples") == 0;
  return tags;
}

Inherited inherit_tags(const StillHeritage& heritage, TagLosses& losses) {
  Inherited tags = read_tags(heritage.source_file, losses.not_kept);
  correct_tags(tags.exif, tags.xmp, heritage, losses.untrue);
  // A video has no such tag, and in a HEIF file it counts for nothing.
  const bool is_stated_elsewhere = heritage.source_file.empty() || is_heif(heritage.source_file);
  if (heritage.keep_orientation && is_stated_elsewhere &&
      (heritage.orientation != Orientation{} || exif_number(tags.exif, orientation_key))) {
    tags.exif[orientation_key] = static_cast<std::uint16_t>(exif_orientation(heritage.orientation));
  }
  return tags;
}

std::string exif_block(Inherited& tags) {
  if (tags.exif.empty()) return "";
  Exiv2::Blob block;
  Exiv2::ExifParser::encode(block, tags.byte_order == Exiv2::bigEndian ? Exiv2::bigEndian : Exiv2::littleEndian,
                            tags.exif);
  return std::string(bytes_of(block.data(), block.size()));
}

// Calls `write`, and accounts for what Exiv2 could not.
template <class Write>
auto writing_tags(const std::filesystem::path& name, TagLosses& losses, Write write) {
  try {
    exiv2_dropped_tags = false;
    auto result = write();
    if (exiv2_dropped_tags) losses.not_kept.insert("EXIF tags that are too large");
    return result;
  } catch (const std::exception& error) {
    throw Error(name.string() + ": cannot write the input's tags (--drop tags leaves them out): " + error.what());
  }
}

// Every TIFF file has these, whatever it shows.
bool is_boilerplate(const Exiv2::Exifdatum& entry) {
  const std::string name = entry.tagName();
  return name.find("Resolution") != name.npos || name == "Software" || name == "PageNumber" ||
         (name == "Orientation" && entry.toString() == "1");
}

bool has_real_tags(const Inherited& tags) {
  return !std::all_of(tags.exif.begin(), tags.exif.end(), is_boilerplate) || !tags.xmp.empty() || !tags.iptc.empty();
}

Orientation orientation_from_exif(double value) {
  return value >= 1 && value <= 8 ? exif_orientations[static_cast<int>(value) - 1] : Orientation{};
}

}  // namespace

int exif_orientation(Orientation orientation) {
  return static_cast<int>(std::ranges::find(exif_orientations, orientation) - exif_orientations.begin() + 1);
}

bool holds_tags(std::string_view file) {
  const auto lock = lock_exiv2(may_hold_xmp(file));
  TagLosses ignored;
  const Inherited tags = inherit_tags(
      {.source_file = file, .keep_orientation = false, .source_size = {1, 1}, .output_size = {1, 1}, .focal_ratio = 1},
      ignored);
  return has_real_tags(tags) || !tags.comment.empty() || !ignored.untrue.empty();
}

bool has_unusual_colours(const AVFrame& frame) {
  const bool is_usual_curve = frame.color_trc <= AVCOL_TRC_SMPTE170M || frame.color_trc == AVCOL_TRC_IEC61966_2_1;
  return frame.color_primaries > AVCOL_PRI_SMPTE240M || !is_usual_curve;
}

Orientation still_orientation(std::string_view file) {
  if (is_heif(file)) return HeifItems(file).orientation();
  for (const std::string_view block : {file, png_exif(file)}) {
    if (is_tiff(block)) return orientation_from_exif(TiffDirectory(block).number(TIFFTAG_ORIENTATION));
  }
  // A JPEG's EXIF segment goes alone, so that its XMP needs no lock.
  const std::optional<JpegLayout> jpeg = read_jpeg_layout(file);
  if (jpeg && jpeg->exif.empty()) return {};
  const std::string exif_only = jpeg ? "\xff\xd8" + std::string(jpeg->exif) + "\xff\xd9" : "";
  const auto lock = lock_exiv2(!jpeg || mentions_xmp(jpeg->exif));
  const ImagePtr image = open_image(jpeg ? exif_only : file);
  return orientation_from_exif(image ? exif_number(image->exifData(), orientation_key).value_or(1) : 1);
}

TagBlocks inherited_tag_blocks(const StillHeritage& heritage, const std::filesystem::path& name, TagLosses& losses) {
  const auto lock = lock_exiv2(may_hold_xmp(heritage.source_file));
  Inherited tags = inherit_tags(heritage, losses);
  if (!tags.iptc.empty()) losses.not_kept.insert(iptc_tags);
  if (!tags.comment.empty()) losses.not_kept.insert(still_comment);
  return writing_tags(name, losses, [&] {
    TagBlocks blocks{exif_block(tags)};
    if (Exiv2::XmpParser::encode(blocks.xmp, tags.xmp) != 0) losses.not_kept.insert("its XMP");
    return blocks;
  });
}

std::string with_metadata(std::string encoded, const StillHeritage& heritage, const std::filesystem::path& name,
                          TagLosses& losses) {
  carry_jfif_density(heritage.source_file, encoded);
  encoded = carry_png_chunks(heritage.source_file, std::move(encoded));

  const auto lock = lock_exiv2(may_hold_xmp(heritage.source_file));
  Inherited tags = inherit_tags(heritage, losses);
  carry_tiff_structure(tags.exif, tags.has_extra_band, encoded);
  const bool has_tags = has_real_tags(tags) || !heritage.icc_profile.empty();
  if (!has_tags && tags.exif.empty() && tags.comment.empty()) return encoded;
  // Exiv2 would copy a JPEG's scan several times.
  const std::string_view head = tagged_part(encoded);
  const ImagePtr image = open_image(head);
  const auto holds = [&](Exiv2::MetadataId kind) { return image && (image->checkMode(kind) & Exiv2::amWrite) != 0; };
  if (!holds(Exiv2::mdIptc) && !tags.iptc.empty()) losses.not_kept.insert(iptc_tags);
  if (!holds(Exiv2::mdComment) && !tags.comment.empty()) losses.not_kept.insert(still_comment);
  if (!holds(Exiv2::mdExif)) {
    if (!has_tags) return encoded;
    throw UsageError(name.string() +
                     ": this type of file cannot hold the input's EXIF tags, orientation or colour "
                     "profile; use .png, .jpg or .tiff, or --drop tags,rotation");
  }

  return writing_tags(name, losses, [&] {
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
    if (is_png(file) && !tags.exif.empty()) add_png_exif(file, exif_block(tags));
    return file;
  });
}

}  // namespace undistort
