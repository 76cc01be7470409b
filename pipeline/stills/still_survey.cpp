#include "pipeline/stills/still_survey.h"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "config/document/text.h"
#include "pipeline/stills/heif_items.h"
#include "pipeline/stills/iso_boxes.h"
#include "pipeline/stills/jpeg_layout.h"
#include "pipeline/stills/netpbm_levels.h"
#include "pipeline/stills/png_chunks.h"
#include "pipeline/stills/tiff_directory.h"

namespace undistort {
namespace {

using namespace std::string_view_literals;

constexpr const char* further_pictures = "further pictures";
constexpr const char* animation_pictures = "the further pictures of an animation";
constexpr const char* photoshop_paths = "Photoshop's paths";
constexpr const char* motion_video = "a motion photo's video";
constexpr const char* lacks_end_marker = "its end marker is missing";

bool is_padding(std::string_view bytes) { return bytes.find_first_not_of("\0\xff \t\r\n"sv) == bytes.npos; }

bool mentions(std::string_view bytes, std::string_view word) { return bytes.find(word) != bytes.npos; }

// Photoshop's resources from number 2000 on are paths. Of the others, IPTC is kept and the rest are the editor's
// settings.
bool has_photoshop_paths(std::string_view resources) { return mentions(resources, "8BIM\x07\xd0"); }

// Where an MP4 file begins among other data, or the size if none does.
std::size_t embedded_video_start(std::string_view bytes) {
  for (std::size_t at = bytes.find("ftyp", 4); at != bytes.npos; at = bytes.find("ftyp", at + 1)) {
    if (AV_RB32(&bytes[at - 4]) < 256) return at - 4;
  }
  return bytes.size();
}

// For a picture that should end at `end`.
void survey_ending(std::string_view file, std::uint64_t end, StillSurvey& survey) {
  if (end > file.size()) {
    survey.flaw = fmt::format("it ends after {} of {} bytes", file.size(), end);
    return;
  }
  const std::string_view trailer = file.substr(end);
  if (is_padding(trailer)) return;
  const bool repeats = trailer.substr(trailer.find_first_not_of(" \r\n")).starts_with(file.substr(0, 2));
  survey.extras.insert(repeats                                          ? further_pictures
                       : embedded_video_start(trailer) < trailer.size() ? motion_video
                                                                        : "data after the picture's end");
}

void survey_up_to_marker(std::string_view file, std::size_t place, std::size_t length, StillSurvey& survey) {
  if (place == file.npos) {
    survey.flaw = lacks_end_marker;
  } else {
    survey_ending(file, place + length, survey);
  }
}

// Empty for a segment that is kept, or that only tells how the picture is coded.
std::string describe_app_segment(const JpegSegment& segment, bool is_from_dji) {
  constexpr std::array unremarkable = {
      "JFIF"sv, "JFXX"sv,  "AVI1"sv,  "Exif\0"sv, "ICC_PROFILE"sv, "http://ns.adobe.com/xap/"sv,
      "MPF"sv,  "Adobe"sv, "SPIFF"sv, "Ducky"sv,  "LJIF"sv};
  const std::string_view body = segment.body;
  const int number = segment.marker - first_app_marker;
  const auto begins = [&](std::string_view name) { return body.starts_with(name); };
  if (number < 0 || number > 15 || is_padding(body) || std::ranges::any_of(unremarkable, begins)) return "";
  if (begins("Photoshop 3.0")) return has_photoshop_paths(body) ? photoshop_paths : "";
  if (begins("FLIR")) return "FLIR's thermal data";
  if (is_from_dji && number == 3) return "DJI's thermal data";
  if (begins("http://ns.adobe.com/xmp/extension/")) return "extended XMP";
  if (begins("urn:iso:std:iso:ts:21496")) return "a gain map";
  if (number == 11 && begins("JP")) return "JUMBF data (content credentials)";
  const std::string_view name = body.substr(0, std::min<std::size_t>(body.find('\0'), 24));
  const bool is_word = name.size() > 3 && std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
  return fmt::format("an APP{} segment{}", number, is_word ? fmt::format(" ({})", name) : "");
}

// The Multi-Picture Format lists the pictures that follow the first, and says which are previews.
std::set<std::size_t> preview_offsets(std::string_view file, std::string_view index) {
  constexpr int list_tag = 0xb002;
  constexpr std::size_t entry_bytes = 16;
  const TiffDirectory directory(index);
  std::set<std::size_t> offsets;
  for (auto list = directory.bytes(list_tag); list.size() >= entry_bytes; list.remove_prefix(entry_bytes)) {
    if ((directory.read(list.substr(0, 4)) >> 16 & 0xff) == 1)
      offsets.insert(index.data() - file.data() + directory.read(list.substr(8, 4)));
  }
  return offsets;
}

const char* describe_further_jpeg(std::string_view header, bool is_listed) {
  if (mentions(header, "hdr-gain-map") || mentions(header, "gainmap") || mentions(header, "iso:ts:21496"))
    return "a gain map";
  if (mentions(header, "depthData")) return "a depth map";
  return is_listed ? further_pictures : "further pictures (a video is read whole if its name ends in .mjpeg)";
}

void survey_jpeg_trailer(std::string_view file, std::size_t end, std::string_view index, StillSurvey& survey) {
  constexpr std::string_view start_marker = "\xff\xd8\xff";
  const std::size_t video = end + embedded_video_start(file.substr(end));
  if (video < file.size()) survey.extras.insert(motion_video);
  const std::set<std::size_t> previews = preview_offsets(file, index);
  file = file.substr(0, video);
  for (std::size_t at = end; at < file.size();) {
    at = file.find(start_marker, at);
    if (at == file.npos) break;
    const std::optional<JpegLayout> layout = read_jpeg_layout(file.substr(at));
    if (!layout && at != end) break;
    survey_ending(file.substr(0, at), end, survey);
    if (!previews.contains(at)) {
      survey.extras.insert(describe_further_jpeg(file.substr(at, layout ? layout->scan_start : 0), !index.empty()));
    }
    const std::optional<std::size_t> length = read_jpeg_segments(file.substr(at)).end;
    if (!length) {
      survey.flaw = "a picture after the first has no end marker";
      return;
    }
    end = at += *length;
  }
  survey_ending(file, end, survey);
}

void survey_jpeg(std::string_view file, StillSurvey& survey) {
  const JpegSegments found = read_jpeg_segments(file);
  std::string_view index;
  bool is_from_dji = false;
  int comments = 0;
  for (const JpegSegment& segment : found.segments) {
    if (segment.body.starts_with("Exif")) is_from_dji = mentions(segment.body.substr(0, 1024), "DJI\0"sv);
    if (segment.body.starts_with("MPF\0"sv)) index = segment.body.substr(4);
    if (segment.marker == comment_marker && !is_ffmpeg_comment(segment.body) && ++comments > 1)
      survey.extras.insert("comments after the first");
    if (std::string name = describe_app_segment(segment, is_from_dji); !name.empty()) survey.extras.insert(name);
  }
  if (!found.end) {
    survey.flaw = lacks_end_marker;
  } else if (*found.end < file.size()) {
    survey_jpeg_trailer(file, *found.end, index, survey);
  }
}

// The decoder checks the other chunks' checksums.
void survey_png(std::string_view file, StillSurvey& survey) {
  // These are the picture, are kept, or tell how and when it was saved.
  constexpr std::string_view unremarkable = "IHDR PLTE IDAT tRNS iCCP eXIf acTL fcTL tIME hIST sPLT iDOT";
  for (const std::string_view chunk : png_chunks(file)) {
    const std::string_view type = png_chunk_type(chunk);
    if (chunk == "\0\0\0\0IEND\xae\x42\x60\x82"sv) return survey_ending(file, chunk.end() - file.begin(), survey);
    if (type == "IEND" || !std::ranges::all_of(type, [](unsigned char c) { return std::isalpha(c) != 0; })) break;
    if (type == "fdAT") {
      survey.extras.insert(animation_pictures);
    } else if (!mentions(unremarkable, type) && !is_carried_png_chunk(type)) {
      survey.extras.insert(fmt::format("a PNG chunk ({})", type));
    }
  }
  survey.flaw = lacks_end_marker;
}

// Each begins with its type and length. The last may be cut off.
std::vector<std::string_view> webp_chunks(std::string_view file) {
  std::vector<std::string_view> chunks;
  if (file.size() >= 8) file = file.substr(0, std::size_t{AV_RL32(&file[4])} + 8);
  for (std::size_t at = 12; at + 8 <= file.size(); at += FFALIGN(chunks.back().size(), 2)) {
    chunks.push_back(file.substr(at, std::size_t{AV_RL32(&file[at + 4])} + 8));
    if (file[at] == '\0') break;
  }
  return chunks;
}

void survey_webp(std::string_view file, StillSurvey& survey) {
  for (const std::string_view chunk : webp_chunks(file)) {
    const std::string_view type = chunk.substr(0, 4);
    if (type[0] == '\0' || (type == "XMP " && chunk.ends_with("\0\0\0\0"sv))) {
      survey.flaw = "its last chunks are blank";
    } else if (!mentions("VP8 ,VP8L,VP8X,ALPH,ICCP,EXIF,XMP ", type)) {
      survey.extras.insert(fmt::format("a WebP chunk ({})", printable(type)));
    }
  }
  survey_ending(file, std::uint64_t{AV_RL32(&file[4])} + 8, survey);
}

void survey_netpbm(std::string_view file, StillSurvey& survey) {
  const std::optional<NetpbmHeader> header = read_netpbm_header(file);
  if (!header) return;
  if (mentions(file.substr(0, header->samples_start), "#")) survey.extras.insert("the comments in its header");
  if (header->sample_bytes) return survey_ending(file, header->samples_start + *header->sample_bytes, survey);
  // The samples are written as numbers, and a further picture begins with its type.
  const std::size_t next = file.find("\nP", header->samples_start);
  if (next != file.npos) survey.extras.insert(further_pictures);
  if (mentions(file, "\0\0"sv)) survey.flaw = "its text has blank bytes";
}

void survey_tiff(std::string_view file, StillSurvey& survey) {
  constexpr std::size_t most_directories = 64;  // They may form a loop.
  std::vector<TiffDirectory> pictures{TiffDirectory(file)};
  std::uint64_t end = 0;
  for (std::size_t i = 0; i < std::min(pictures.size(), most_directories); ++i) {
    const TiffDirectory picture = pictures[i];
    end = std::max(end, picture.end());
    if (picture.is_blank()) survey.flaw = "one of its directories is missing or blank";
    if (has_photoshop_paths(picture.bytes(TIFFTAG_PHOTOSHOP))) survey.extras.insert(photoshop_paths);
    const std::uint64_t kind = picture.number(TIFFTAG_SUBFILETYPE);
    if (i > 0 && !picture.entries().empty()) {
      survey.extras.insert((kind & FILETYPE_MASK) != 0           ? "a transparency mask"
                           : (kind & FILETYPE_REDUCEDIMAGE) != 0 ? "its smaller copies (overviews)"
                                                                 : further_pictures);
    }
    std::ranges::move(picture.children(TIFFTAG_SUBIFD), std::back_inserter(pictures));
    if (std::optional<TiffDirectory> next = picture.next()) pictures.push_back(std::move(*next));
  }
  survey_ending(file, end, survey);
}

// `known` lists the boxes that are kept, or that only tell how the picture is coded.
void survey_boxes(std::string_view file, std::string_view known, StillSurvey& survey) {
  std::size_t end = 0;
  for (const IsoBox& box : iso_boxes(file)) {
    const bool is_known = mentions(known, box.type) || mentions("ftyp,free,skip,wide", box.type);
    // Whatever follows the last box may look like the start of another.
    if ((box.is_cut && !is_known) || (box.type == "ftyp" && end > 12)) break;
    if (box.is_cut) survey.flaw = fmt::format("its {} box is cut off", printable(box.type));
    if (box.type == "jp2c" && !mentions(box.body, "\xff\xd9")) survey.flaw = lacks_end_marker;
    end = box.body.end() - file.begin();
    if (is_known || (box.type == "uuid" && box.body.starts_with("JpgTiffExif->JP2"))) continue;
    if (box.type == "uuid" && box.body.starts_with("\xbe\x7a\xcf\xcb")) continue;  // XMP.
    survey.extras.insert(box.type == "mpvd" || box.type == "moov"   ? motion_video
                         : box.body.starts_with("\xb1\x4b\xf8\xbd") ? "its georeferencing"
                         : box.type == "jhgm"                       ? "a gain map"
                                                                    : "a box of data (" + printable(box.type) + ")");
  }
  survey_ending(file, end, survey);
}

// Follows run-length codes from `at` until they have given `wanted` values, and returns where they end or would have
// to.
template <class ReadCode>
std::uint64_t end_of_runs(std::string_view file, std::uint64_t at, std::int64_t wanted, ReadCode values_and_bytes) {
  while (wanted > 0 && at < file.size()) {
    const auto [values, bytes] = values_and_bytes(static_cast<std::uint8_t>(file[at]));
    wanted -= values;
    at += bytes;
  }
  return wanted > 0 ? at + 1 : at;
}

void survey_runs_ending(std::string_view file, std::uint64_t end, StillSurvey& survey) {
  if (end > file.size()) {
    survey.flaw = "it ends before its last row";
  } else {
    survey_ending(file, end, survey);
  }
}

void survey_tga(std::string_view file, StillSurvey& survey) {
  constexpr std::string_view signature = "TRUEVISION-XFILE.\0"sv;
  const auto bytes_for = [&](std::size_t bits_at) { return (AV_RB8(&file[bits_at]) + 7) / 8; };
  const int pixel_bytes = bytes_for(16);
  const std::int64_t pixels = std::int64_t{AV_RL16(&file[12])} * AV_RL16(&file[14]);
  const std::uint64_t start = 18 + AV_RB8(file.data()) + (file[1] != 0 ? AV_RL16(&file[5]) * bytes_for(7) : 0);
  const auto read_code = [&](int code) {
    return std::pair(code % 128 + 1, 1 + pixel_bytes * (code < 128 ? code + 1 : 1));
  };
  const std::uint64_t end =
      (file[2] & 8) != 0 ? end_of_runs(file, start, pixels, read_code) : start + pixels * pixel_bytes;
  if (file[0] != 0) survey.extras.insert("the comments in its header");
  if (file.ends_with(signature)) file.remove_suffix(std::min(file.size(), signature.size() + 8));
  survey_runs_ending(file, end, survey);
}

void survey_pcx(std::string_view file, StillSurvey& survey) {
  constexpr std::size_t header_bytes = 128;
  constexpr std::size_t palette_bytes = 769;
  if (file.size() < header_bytes) return;
  const std::int64_t bytes = std::int64_t{AV_RL16(&file[10]) - AV_RL16(&file[6]) + 1} * file[65] * AV_RL16(&file[66]);
  const auto read_code = [&](int code) {
    return code >= 0xc0 && file[2] != 0 ? std::pair(code - 0xc0, 2) : std::pair(1, 1);
  };
  const bool has_palette = file[3] == 8 && file[65] == 1;
  survey_runs_ending(file, end_of_runs(file, header_bytes, bytes, read_code) + (has_palette ? palette_bytes : 0),
                     survey);
}

// Run-length coded rows are listed with their offsets, and then with their lengths.
void survey_sgi(std::string_view file, StillSurvey& survey) {
  constexpr std::uint64_t header_bytes = 512;
  const std::uint64_t rows = std::uint64_t{AV_RB16(&file[8])} * AV_RB16(&file[10]);
  std::uint64_t end = header_bytes + rows * (file[2] != 0 ? 8 : AV_RB16(&file[6]) * AV_RB8(&file[3]));
  for (std::uint64_t row = 0; file[2] != 0 && row < rows && end <= file.size(); ++row) {
    const char* const offset = &file[header_bytes + 4 * row];
    end = std::max(end, std::uint64_t{AV_RB32(offset)} + AV_RB32(offset + 4 * rows));
  }
  survey_ending(file, end, survey);
}

// Follows a JPEG XL codestream's header, lowest bit first, up to the flag for an animation.
bool is_animated_jpeg_xl(std::string_view stream) {
  std::size_t place = 16;
  const auto take = [&](int count) {
    std::uint32_t value = 0;
    for (int i = 0; i < count && place / 8 < stream.size(); ++i, ++place)
      value |= (stream[place / 8] >> place % 8 & 1U) << i;
    return value;
  };
  // A size has a short and a long form. A side takes one of four widths, and a ratio may stand for the second.
  using Widths = std::array<int, 4>;
  const auto skip_size = [&](std::optional<Widths> short_form, Widths long_form) {
    const std::optional<Widths> form = take(1) != 0 ? short_form : long_form;
    const auto skip_side = [&] { take(form ? form->at(take(2)) : 5); };
    skip_side();
    if (take(3) == 0) skip_side();
  };
  constexpr Widths picture_side{9, 13, 18, 30};
  skip_size(std::nullopt, picture_side);
  const bool is_all_default = take(1) != 0;
  if (!stream.starts_with("\xff\x0a") || is_all_default || take(1) == 0) return false;
  take(3);                                                          // The orientation.
  if (take(1) != 0) skip_size(std::nullopt, picture_side);          // The size to show it at.
  if (take(1) != 0) skip_size(Widths{0, 0, 5, 9}, {6, 8, 10, 12});  // The preview's.
  return take(1) != 0;
}

// Some writers leave a length at zero.
void survey_declared_length(std::string_view file, std::uint64_t before, std::uint32_t length, StillSurvey& survey) {
  if (length != 0 && length != UINT32_MAX) survey_ending(file, before + length, survey);
}

void survey_dpx(std::string_view file, StillSurvey& survey) {
  constexpr std::size_t general_header_bytes = 1664;
  const auto field = [&](std::size_t at) { return file[0] == 'S' ? AV_RB32(&file[at]) : AV_RL32(&file[at]); };
  const std::string_view headers = file.substr(0, field(4));
  if (headers.size() > general_header_bytes && !is_padding(headers.substr(general_header_bytes)))
    survey.extras.insert("its film and television headers (timecode, key code)");
  survey_declared_length(file, 0, field(16), survey);
}

}  // namespace

StillSurvey survey_still(AVCodecID codec, std::string_view file) {
  constexpr std::size_t longest_fixed_header = 32;
  StillSurvey survey;
  if (file.size() < longest_fixed_header) return survey;
  if (codec == AV_CODEC_ID_JPEGXL && is_animated_jpeg_xl(file.substr(std::min(file.find("\xff\x0a"), file.size()))))
    survey.extras.insert(animation_pictures);
  if (codec == AV_CODEC_ID_TARGA) {
    survey_tga(file, survey);
  } else if (codec == AV_CODEC_ID_PCX) {
    survey_pcx(file, survey);
  } else if (codec == AV_CODEC_ID_XBM) {
    if (!mentions(file, "}")) survey.flaw = lacks_end_marker;
  } else if (file.starts_with("\xff\xd8")) {
    survey_jpeg(file, survey);
  } else if (is_png(file)) {
    survey_png(file, survey);
  } else if (codec == AV_CODEC_ID_WEBP) {
    survey_webp(file, survey);
  } else if (codec == AV_CODEC_ID_TIFF) {
    survey_tiff(file, survey);
  } else if (is_heif(file)) {
    survey = HeifItems(file).survey();
    survey_boxes(file, "meta,mdat", survey);
  } else if (file.substr(4, 4) == "jP  " || file.substr(4, 4) == "JXL ") {
    survey_boxes(file, "jP  ,jp2h,jp2c,rreq,JXL ,jxll,jxlc,jxlp,jxli,jbrd", survey);
  } else if (codec == AV_CODEC_ID_JPEG2000) {
    survey_up_to_marker(file, std::min(file.find("\xff\xd9\xff\x4f\xff\x51"), file.rfind("\xff\xd9")), 2, survey);
  } else if (codec == AV_CODEC_ID_SGI) {
    survey_sgi(file, survey);
  } else if (codec == AV_CODEC_ID_QOI) {
    survey_up_to_marker(file, file.find("\0\0\0\0\0\0\0\1"sv, 14), 8, survey);
  } else if (codec == AV_CODEC_ID_BMP) {
    // Some writers count the headers alone.
    if (AV_RL32(&file[2]) > AV_RL32(&file[10])) survey_declared_length(file, 0, AV_RL32(&file[2]), survey);
  } else if (codec == AV_CODEC_ID_DPX) {
    survey_dpx(file, survey);
  } else if (codec == AV_CODEC_ID_SUNRAST) {
    survey_declared_length(file, std::uint64_t{32} + AV_RB32(&file[28]), AV_RB32(&file[16]), survey);
  } else {
    survey_netpbm(file, survey);
  }
  return survey;
}

std::string webp_with_fewer_zeros(std::string_view file) {
  constexpr std::size_t fewest_zeros = 64;  // A decoder may read a little past the end.
  const std::size_t zeros = file.size() - 1 - file.find_last_not_of('\0');
  const std::vector<std::string_view> chunks = webp_chunks(file);
  if (zeros < fewest_zeros || chunks.empty() || !chunks.back().starts_with("VP8")) return "";
  const std::size_t last = chunks.back().data() - file.data();
  if (file.size() - last - chunks.back().size() > 1 || zeros + 8 > chunks.back().size()) return "";
  std::string shorter(file.substr(0, (file.size() - zeros / 2) / 2 * 2));
  AV_WL32(&shorter[4], shorter.size() - 8);
  AV_WL32(&shorter[last + 4], shorter.size() - last - 8);
  return shorter;
}

std::string contents_line(const std::filesystem::path& input, std::string_view verdict, const Contents& contents) {
  constexpr std::ptrdiff_t most_listed = 16;
  const auto last = std::next(contents.begin(), std::min(std::ssize(contents), most_listed));
  return fmt::format("{}: {}: {}{}", input.string(), verdict, fmt::join(contents.begin(), last, ", "),
                     last == contents.end() ? "" : " and more");
}

}  // namespace undistort
