#include "pipeline/stills/foreign_files.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "config/document/text.h"
#include "pipeline/ffmpeg/handles.h"
#include "pipeline/stills/png_chunks.h"
#include "pipeline/stills/tiff_directory.h"

namespace undistort {
namespace {

using namespace std::string_view_literals;

struct FileSignature {
  std::size_t offset;
  std::string_view bytes;
  const char* name;
  bool is_picture = true;
};

constexpr std::array<FileSignature, 18> foreign_signatures{{
    {0, "II*\0\x10\0\0\0CR"sv, "a Canon CR2 raw file"},
    {4, "ftypcrx ", "a Canon CR3 raw file"},
    {6, "HEAPCCDR", "a Canon CRW raw file"},
    {0, "FUJIFILMCCD-RAW", "a Fujifilm RAF raw file"},
    {0, "IIRO", "an Olympus ORF raw file"},
    {0, "IIRS", "an Olympus ORF raw file"},
    {0, "MMOR", "an Olympus ORF raw file"},
    {0, "IIU\0"sv, "a Panasonic RW2 raw file"},
    {0, "FOVb", "a Sigma X3F raw file"},
    {4, "ftypmif3", "a HEIF picture in the compact (mini) form"},
    {0, "8BPS\0"sv, "a Photoshop PSD file"},
    {0, "gimp xcf ", "a GIMP XCF file"},
    {0, "%PDF-", "a PDF document", false},
    {0, "%!PS", "a PostScript document", false},
    {0, "PK\3\4", "a ZIP archive", false},
    {0, "\x1f\x8b\x08", "a gzip archive", false},
    {0, "\0\5\x16\7\0\2"sv, "a macOS resource fork (AppleDouble)", false},
    {0, "version https://git-lfs", "a Git LFS pointer to a file that has not been fetched", false},
}};

constexpr const char* raw_extensions =
    "dng,gpr,cr2,cr3,crw,nef,nrw,arw,sr2,srf,raf,orf,rw2,rwl,pef,srw,x3f,3fr,iiq,erf,mrw";

// Most makers' raw files are TIFF files, with the sensor's samples in the first directory or below it.
std::string tiff_raw_name(std::string_view content) {
  constexpr int linear_raw = 34892;
  const TiffDirectory first(content);
  if (!first.bytes(TIFFTAG_DNGVERSION).empty()) return "a DNG raw file";
  std::vector<TiffDirectory> pictures = first.children(TIFFTAG_SUBIFD);
  pictures.push_back(first);
  const auto is_raw = [](const TiffDirectory& picture) {
    const std::uint64_t meaning = picture.number(TIFFTAG_PHOTOMETRIC);
    return meaning == PHOTOMETRIC_CFA || meaning == linear_raw;
  };
  if (std::ranges::none_of(pictures, is_raw)) return "";
  const std::string maker = simplified(first.bytes(TIFFTAG_MAKE));
  return maker.starts_with("nikon")  ? "a Nikon NEF raw file"
         : maker.starts_with("sony") ? "a Sony ARW raw file"
                                     : "a camera's raw file";
}

std::string markup_name(std::string_view content) {
  const std::size_t first = content.find_first_not_of("\xef\xbb\xbf \t\r\n");
  if (first == content.npos || content[first] != '<') return "";
  const std::string_view start = content.substr(0, 4096);
  if (start.find("<html") != start.npos || start.find("<HTML") != start.npos) return "a web page (HTML)";
  return start.find("<svg") != start.npos ? "an SVG drawing" : "";
}

}  // namespace

std::optional<ForeignFile> identify_foreign_file(const std::filesystem::path& path, std::string_view content) {
  if (content.starts_with("\xff\xd8") || is_png(content)) return std::nullopt;
  for (const FileSignature& known : foreign_signatures) {
    if (content.substr(std::min(known.offset, content.size())).starts_with(known.bytes))
      return ForeignFile{known.name, known.is_picture};
  }
  if (std::string name = tiff_raw_name(content); !name.empty()) return ForeignFile{std::move(name), true};
  if (std::string name = markup_name(content); !name.empty()) return ForeignFile{std::move(name), false};
  if (av_match_ext(stand_in_name(path).c_str(), raw_extensions) == 0) return std::nullopt;
  std::string type = path.extension().string().substr(1);
  std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::toupper(c); });
  return ForeignFile{"a camera's " + printable(type) + " raw file", true};
}

std::string ForeignFile::objection() const {
  return "is " + name +
         (is_picture ? ", which is not supported; export it as TIFF, PNG or JPEG" : ", not a video or a photograph");
}

}  // namespace undistort
