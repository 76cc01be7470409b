#pragma once

// The index of a HEIF file (HEIC or AVIF). libheif 1.15 decodes the pixels, but does not tell how the picture is turned
// or which of its parts are missing.

#include <map>

#include "pipeline/orientation.h"
#include "pipeline/stills/iso_boxes.h"
#include "pipeline/stills/still_survey.h"

namespace undistort {

// Whether a file begins as a HEIF still. One that is chiefly a sequence is a video.
bool is_heif(std::string_view start);

// It views the file, which may be cut anywhere.
class HeifItems {
 public:
  explicit HeifItems(std::string_view file);

  // Of the main picture. The codec is HEVC unless it is AV1.
  AVCodecID codec() const;
  // 0 for gray, 1 for 4:2:0, 2 for 4:2:2 and 3 for 4:4:4, as HEVC counts.
  int chroma_format() const;
  Orientation orientation() const;
  std::string exif() const;  // From its TIFF header on.
  std::string xmp() const;

  StillSurvey survey() const;

  // A copy whose main picture libheif gives as it is stored, unturned. The links to all but its tiles and alpha are
  // hidden too, since libheif before 1.18 rejects those that newer phones write.
  std::string for_decoding() const;
  // For a file that libheif has just written. Version 1.15 gives a turned picture its turned size, lists the turn
  // before that size, and does not mark it essential; other readers then misjudge or reject the file.
  std::string mended(Size stored_size) const;

 private:
  struct Property : IsoBox {
    std::string_view link;  // Where the item names it.
  };
  struct Item {
    std::string_view type;
    std::string_view content_type;
    std::vector<std::string_view> extents;
    std::vector<Property> properties;
    bool is_cut = false;

    std::string data() const;
    std::string_view property(std::string_view name) const;
  };
  struct Link {
    std::string_view type;
    std::uint32_t from;
    std::vector<std::uint32_t> to;
  };

  void read_types(std::string_view box);
  void read_places(std::string_view box, std::string_view inline_data);
  void read_properties(std::string_view box);
  void read_links(std::string_view box);
  const Item& item(std::uint32_t id) const;
  const Item& first_tile() const;
  std::string description(std::string_view type, std::string_view content_type) const;
  bool is_alpha(const Link& link) const;

  std::string_view file_;
  std::uint32_t main_ = 0;
  std::map<std::uint32_t, Item> items_;
  std::vector<Link> links_;
};

}  // namespace undistort
