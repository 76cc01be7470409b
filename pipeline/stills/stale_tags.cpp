#include "pipeline/stills/stale_tags.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "config/document/text.h"

namespace undistort {
namespace {

struct StaleKeys {
  const char* name;  // Empty for previews, and for tags that only tell how the old file was stored.
  const char* group;
  const char* beginnings;  // Of the keys within the group. A number is that of a tag, which not every Exiv2 can name.
};

constexpr const char* stale_lens_model = "the lens model in its XMP";
constexpr const char* stale_regions = "the places of subjects and faces";
constexpr const char* stale_maker_table = "the maker's lens correction tables";

constexpr std::array<StaleKeys, 29> stale_keys{{
    {"", "Exif.", "Thumbnail. Image2. Image3. SubImage SubThumb MpfInfo."},
    {"", "Exif.Image.",
     "NewSubfileType ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation FillOrder Strip "
     "SamplesPerPixel RowsPerStrip PlanarConfiguration Predictor ColorMap Tile SubIFDs ExtraSamples SampleFormat JPEG "
     "YCbCrSubSampling InterColorProfile XMLPacket IPTCNAA ImageResources"},
    {"", "Xmp.", "exif.Pixel tiff.Image xmp.Thumbnails xmpNote.HasExtendedXMP"},
    // The survey names the pictures and videos that these speak of, where the file still has them.
    {"", "Xmp.", "Container. GContainer. hdrgm. HDRGainMap. GCamera.MotionPhoto GCamera.MicroVideo"},
    {"a depth map", "Xmp.", "GDepth. Device."},
    {"a second picture in its XMP", "Xmp.", "GImage."},
    {"its GeoTIFF georeferencing", "Exif.Image.", "33550 33920 33922 34264 34735 34736 34737"},
    {"its RPC camera model", "Exif.Image.", "50844"},
    {"its DNG opcodes", "Exif.Image.", "51008 51009 51022"},
    {"Photoshop's layers", "Exif.Image.", "37724"},
    {"the TIFF/EP focal length", "Exif.Image.", "FocalLength FocalPlane"},
    {"the focal length in its XMP", "Xmp.exif.", "Focal"},
    {"its panorama (GPano) tags", "Xmp.", "GPano."},
    {stale_regions, "Exif.Photo.", "SubjectArea SubjectLocation"},
    {stale_regions, "Xmp.", "mwg-rs. MP.RegionInfo iptcExt.ImageRegion exif.SubjectArea exif.SubjectLocation"},
    {stale_lens_model, "Xmp.Camera.", "ModelType PrincipalPoint Perspective Fisheye Vignetting"},
    {stale_lens_model, "Xmp.drone-dji.", "Dewarp Calibrated Vignetting RelativeOpticalCenter"},
    {stale_lens_model, "Xmp.", "aux.LensDistortInfo aux.FisheyeDistortInfo photoshop.CameraProfiles stCamera."},
    {"Camera Raw's lens profile", "Xmp.crs.", "LensProfileName LensProfileFilename LensProfileDigest"},
    {"", "Xmp.crs.", "LensProfile"},
    {stale_maker_table, "Exif.Image.", "28722 28725 28727"},  // Sony's.
    // Enciphered blocks with the table among other settings.
    {stale_maker_table, "Exif.Sony1.", "8208 37893 37910"},
    {stale_maker_table, "Exif.Sony2.", "8208 37893 37910"},
    {stale_maker_table, "Exif.", "Sony2010e."},
    {stale_maker_table, "Exif.Olympus.", "LensDistortionParams"},
    {stale_maker_table, "Exif.Olympus2.", "LensDistortionParams"},
    {stale_maker_table, "Exif.OlympusIp.", "5386 5388"},
    {stale_maker_table, "Exif.Fujifilm.", "61451 61455 61456"},
    {stale_maker_table, "Exif.Samsung2.", "41042 41043 41044 41045"},
}};

template <class Data, class Test>
void erase_exiv2_entries(Data& data, Test is_unwanted) {
  for (auto entry = data.begin(); entry != data.end();) entry = is_unwanted(*entry) ? data.erase(entry) : ++entry;
}

// Null if the tag stays true.
const char* stale_name(const Exiv2::Metadatum& entry) {
  const std::string key = entry.key();
  const std::string number = std::to_string(entry.tag());
  for (const StaleKeys& stale : stale_keys) {
    if (!key.starts_with(stale.group)) continue;
    const std::string_view rest = std::string_view(key).substr(std::string_view(stale.group).size());
    std::string_view words = stale.beginnings;
    for (std::string_view word = take_piece(words); !word.empty(); word = take_piece(words)) {
      if (word == number || rest.starts_with(word)) return stale.name;
    }
  }
  return nullptr;
}

// GDAL keeps its own copy of a photograph's tags in one TIFF tag, as XML with an item on each line.
void correct_gdal_items(Exiv2::ExifData& exif, Contents& removed) {
  constexpr std::uint16_t gdal_metadata = 42112;
  const auto entry = exif.findKey(Exiv2::ExifKey(gdal_metadata, "Image"));
  if (entry == exif.end()) return;
  const std::string text = entry->toString();
  std::string kept;
  for (const std::string_view line : split(text, "\n")) {
    const auto has = [&](std::string_view word) { return line.find(word) != line.npos; };
    const bool is_stale = has("\"EXIF_Focal") || has("\"EXIF_Pixel") || has("\"STATISTICS_") || has("domain=\"RPC\"");
    if (is_stale && !has("GDALMetadata")) {
      removed.insert("GDAL's items on focal length, size and statistics");
    } else {
      kept.append(line).append("\n");
    }
  }
  entry->setValue(kept);
}

// Photogrammetry tools take the focal length in pixels from these tags, in either of two ways.
void correct_exif(Exiv2::ExifData& exif, const StillHeritage& heritage, Contents& removed) {
  const auto scale = [&](const std::string& key, std::optional<double> factor) {
    const std::optional<double> value = exif_number(exif, key);
    if (!value || factor == 1) return;
    if (!factor) {
      erase_exiv2_entries(exif, [&](const Exiv2::Exifdatum& entry) { return entry.key() == key; });
      removed.insert("the EXIF focal length");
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

}  // namespace

std::optional<double> exif_number(const Exiv2::ExifData& exif, const std::string& key) {
  const auto found = exif.findKey(Exiv2::ExifKey(key));
  return found == exif.end() || found->count() == 0 ? std::nullopt : std::optional<double>(found->toFloat());
}

void correct_tags(Exiv2::ExifData& exif, Exiv2::XmpData& xmp, const StillHeritage& heritage, Contents& removed) {
  const auto is_unwanted = [&](const Exiv2::Metadatum& entry) {
    const char* name = stale_name(entry);
    if (name != nullptr && *name != '\0') removed.insert(name);
    return name != nullptr || (!heritage.keep_orientation && entry.key().ends_with(".Orientation"));
  };
  erase_exiv2_entries(exif, is_unwanted);
  erase_exiv2_entries(xmp, is_unwanted);
  correct_exif(exif, heritage, removed);
  correct_gdal_items(exif, removed);
}

}  // namespace undistort
