#include "pipeline/stills/heif_items.h"

#include <algorithm>

#include "config/document/text.h"
#include "pipeline/stills/tiff_directory.h"

namespace undistort {
namespace {

constexpr int essential_bit = 0x80;  // Of a link to a property: a reader must heed it.
constexpr std::string_view xmp_content_type = "application/rdf+xml";

// Reads the big-endian fields of a box that begins with a version and flags. Past its end they are zero.
class BoxFields {
 public:
  explicit BoxFields(std::string_view body) : rest(body), version(take(1)), flags(take(3)) {}

  std::string_view take_bytes(std::size_t count) {
    const std::string_view bytes = rest.substr(0, count);
    rest.remove_prefix(bytes.size());
    return bytes;
  }
  std::uint64_t take(std::size_t count) {
    std::uint64_t value = 0;
    for (const char byte : take_bytes(count)) value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
  }
  std::string_view take_text() {
    const std::string_view text = take_bytes(rest.find('\0'));
    take_bytes(1);
    return text;
  }
  // Counts and items' numbers grow from two bytes to four in some version of each box.
  std::uint32_t take_id(std::uint64_t first_wide_version) { return take(version >= first_wide_version ? 4 : 2); }

  std::string_view rest;
  const std::uint64_t version;
  const std::uint64_t flags;
};

std::string_view box_body(const std::vector<IsoBox>& boxes, std::string_view type) {
  const auto found = std::ranges::find(boxes, type, &IsoBox::type);
  return found != boxes.end() ? found->body : "";
}

bool is_among_types(std::string_view type, std::string_view list) {
  return !type.empty() && list.find(type) != list.npos;
}

// HEVC escapes runs of zeros, and its units, like AV1's, end with a set bit. XMP is text.
bool looks_blanked(std::string_view type, std::string_view content_type, std::string_view data) {
  constexpr std::string_view zeros("\0\0\0\0\0\0\0\0", 8);
  if (type == "Exif") return data.find_first_not_of('\0') == data.npos;
  if (type != "hvc1") return (type == "av01" || content_type == xmp_content_type) && data.ends_with(zeros);
  if (data.starts_with(zeros.substr(4))) return true;
  // Each unit follows its length. Padding may follow the last.
  for (std::size_t at = 0; at + 4 < data.size() && AV_RB32(&data[at]) != 0; at += std::size_t{4} + AV_RB32(&data[at])) {
    if (data.substr(at + 4, AV_RB32(&data[at])).find(zeros) != data.npos) return true;
  }
  return false;
}

std::string describe_auxiliary_picture(std::string_view urn) {
  if (urn.find("gainmap") != urn.npos) return "a gain map";
  if (urn.ends_with("auxid:2") || urn.ends_with(":depth")) return "a depth map";
  return "an auxiliary picture (" + printable(urn.substr(urn.rfind(':') + 1), 30) + ")";
}

}  // namespace

bool is_heif(std::string_view start) {
  if (start.size() < 16 || start.substr(4, 4) != "ftyp") return false;
  const std::string_view brands = start.substr(8, std::max<std::uint32_t>(AV_RB32(start.data()), 12) - 8);
  const std::string_view major = brands.substr(0, 4);
  if (is_among_types(major, "msf1 avis hevc hevx")) return false;
  return is_among_types(major, "heic heix heim heis avif") || brands.find("mif1") != brands.npos;
}

std::string HeifItems::Item::data() const {
  std::string all;
  for (const std::string_view extent : extents) all += extent;
  return all;
}

std::string_view HeifItems::Item::property(std::string_view name) const {
  const auto found = std::ranges::find(properties, name, &Property::type);
  return found != properties.end() ? found->body : "";
}

HeifItems::HeifItems(std::string_view file) : file_(file) {
  const std::vector<IsoBox> index = iso_boxes(BoxFields(box_body(iso_boxes(file), "meta")).rest);
  main_ = BoxFields(box_body(index, "pitm")).take_id(1);
  read_types(box_body(index, "iinf"));
  read_places(box_body(index, "iloc"), box_body(index, "idat"));
  read_properties(box_body(index, "iprp"));
  read_links(box_body(index, "iref"));
}

void HeifItems::read_types(std::string_view box) {
  BoxFields list(box);
  list.take_id(1);
  for (const IsoBox& entry : iso_boxes(list.rest)) {
    BoxFields fields(entry.body);
    Item& described = items_[fields.take_id(3)];
    fields.take(2);  // Its protection.
    described.type = fields.take_bytes(4);
    fields.take_text();  // Its name.
    described.content_type = fields.take_text();
  }
}

void HeifItems::read_places(std::string_view box, std::string_view inline_data) {
  BoxFields fields(box);
  const std::uint64_t widths = fields.take(2);
  const auto take_sized = [&](int shift) { return fields.take(widths >> shift & 15); };
  std::uint64_t budget = 2 * file_.size();  // Extents may overlap, and so add up to any size.
  for (fields.take_id(2); !fields.rest.empty();) {
    Item& placed = items_[fields.take_id(2)];
    const std::string_view store = fields.version > 0 && (fields.take(2) & 15) == 1 ? inline_data : file_;
    fields.take(2);  // The file that holds it.
    const std::uint64_t base = take_sized(4);
    for (std::uint64_t count = fields.take(2); count > 0 && !fields.rest.empty() && budget > 0; --count) {
      if (fields.version > 0) take_sized(0);
      const std::uint64_t offset = std::min<std::uint64_t>(base + take_sized(12), store.size());
      const std::uint64_t length = take_sized(8);
      placed.is_cut |= length > store.size() - offset;
      const std::string_view extent =
          placed.extents.emplace_back(store.substr(offset, length > 0 ? length : store.npos));
      budget -= std::min<std::uint64_t>(budget, extent.size() + 1);
    }
  }
}

void HeifItems::read_properties(std::string_view box) {
  const std::vector<IsoBox> parts = iso_boxes(box);
  const std::vector<IsoBox> properties = iso_boxes(box_body(parts, "ipco"));
  for (const IsoBox& part : parts) {
    if (part.type != "ipma") continue;
    BoxFields fields(part.body);
    for (fields.take(4); !fields.rest.empty();) {
      Item& owner = items_[fields.take_id(1)];
      for (std::uint64_t count = fields.take(1); count > 0; --count) {
        const std::string_view link = fields.rest.substr(0, 1 + (fields.flags & 1));
        const std::uint64_t number = fields.take(link.size()) & (link.size() == 2 ? 0x7fff : 0x7f);
        if (number > 0 && number <= properties.size()) owner.properties.push_back({properties[number - 1], link});
      }
    }
  }
}

void HeifItems::read_links(std::string_view box) {
  BoxFields fields(box);
  for (const IsoBox& entry : iso_boxes(fields.rest)) {
    fields.rest = entry.body;
    Link& link = links_.emplace_back(Link{entry.type, fields.take_id(1)});
    for (fields.take(2); !fields.rest.empty();) link.to.push_back(fields.take_id(1));
  }
}

const HeifItems::Item& HeifItems::item(std::uint32_t id) const {
  static const Item none;
  const auto found = items_.find(id);
  return found != items_.end() ? found->second : none;
}

// The main picture itself, unless it is made of others.
const HeifItems::Item& HeifItems::first_tile() const {
  for (const Link& link : links_) {
    if (link.type == "dimg" && link.from == main_ && !link.to.empty()) return item(link.to.front());
  }
  return item(main_);
}

AVCodecID HeifItems::codec() const { return first_tile().type == "av01" ? AV_CODEC_ID_AV1 : AV_CODEC_ID_HEVC; }

int HeifItems::chroma_format() const {
  if (const std::string_view hevc = first_tile().property("hvcC"); hevc.size() > 16) return hevc[16] & 3;
  const std::string_view av1 = first_tile().property("av1C");
  if (av1.size() < 3) return 3;
  return (av1[2] & 16) != 0 ? 0 : (av1[2] & 4) != 0 ? 1 : (av1[2] & 8) != 0 ? 2 : 3;
}

Orientation HeifItems::orientation() const {
  Orientation result;
  for (const Property& step : item(main_).properties) {
    if (step.body.empty()) continue;
    if (step.type == "irot") result.quarter_turns = (result.quarter_turns - step.body[0]) & 3;  // Anticlockwise.
    // Mirroring reverses the turns before it. Swapping top and bottom is that and half a turn.
    if (step.type == "imir")
      result = {(((step.body[0] & 1) != 0 ? 0 : 2) - result.quarter_turns) & 3, !result.mirrored};
  }
  return result;
}

std::string HeifItems::description(std::string_view type, std::string_view content_type) const {
  for (const Link& link : links_) {
    const Item& from = item(link.from);
    if (link.type == "cdsc" && std::ranges::count(link.to, main_) > 0 && from.type == type &&
        from.content_type.starts_with(content_type)) {
      return from.data();
    }
  }
  return "";
}

std::string HeifItems::exif() const {
  const std::string data = description("Exif", "");
  // It begins with the header's offset, which some writers get wrong.
  for (std::size_t at = 0; at < std::min<std::size_t>(data.size(), 64); ++at) {
    if (is_tiff(std::string_view(data).substr(at))) return data.substr(at);
  }
  return "";
}

std::string HeifItems::xmp() const { return description("mime", xmp_content_type); }

bool HeifItems::is_alpha(const Link& link) const {
  const std::string_view urn = BoxFields(item(link.from).property("auxC")).take_text();
  return link.type == "auxl" && (urn.ends_with("auxid:1") || urn.ends_with(":alpha"));
}

StillSurvey HeifItems::survey() const {
  StillSurvey found;
  std::set<std::uint32_t> explained{main_};
  for (const Link& link : links_) {
    if (link.type == "dimg") explained.insert(link.to.begin(), link.to.end());
    if (link.type == "thmb" || is_alpha(link)) explained.insert(link.from);
  }
  for (const auto& [id, part] : items_) {
    if (part.is_cut) found.flaw = "a part of it lies beyond its end";
    if (found.flaw.empty() && looks_blanked(part.type, part.content_type, part.data()))
      found.flaw = "a part of it is blank";
    if (explained.contains(id) || part.type == "Exif" || part.content_type == xmp_content_type) continue;
    const std::string_view auxiliary = BoxFields(part.property("auxC")).take_text();
    found.extras.insert(!auxiliary.empty()               ? describe_auxiliary_picture(auxiliary)
                        : part.type == "tmap"            ? "a gain map"
                        : !part.property("ispe").empty() ? "further pictures"
                                                         : "an item of data (" + printable(part.type) + ")");
  }
  for (const Property& property : item(main_).properties) {
    if (is_among_types(property.type, "hvcC av1C ispe pixi colr irot imir clap pasp a1op a1lx lsel")) continue;
    found.extras.insert(is_among_types(property.type, "cmin cmex") ? "its camera matrix"
                        : is_among_types(property.type, "clli mdcv amve")
                            ? "its HDR light levels"
                            : "a property (" + printable(property.type) + ")");
  }
  return found;
}

std::string HeifItems::for_decoding() const {
  std::string copy(file_);
  const auto overwrite = [&](std::string_view old, std::string_view text) {
    copy.replace(old.data() - file_.data(), text.size(), text);
  };
  for (const auto& [id, part] : items_) {
    for (const Property& property : part.properties) {
      if (!is_among_types(property.type, "irot imir")) continue;
      overwrite(property.type, "free");
      copy[property.link.data() - file_.data()] &= ~essential_bit;
    }
  }
  for (const Link& link : links_) {
    if (!is_among_types(link.type, "dimg prem") && !is_alpha(link)) overwrite(link.type, "none");
  }
  return copy;
}

std::string HeifItems::mended(Size stored_size) const {
  std::string copy(file_);
  const auto writable = [&](const char* place) { return &copy[place - file_.data()]; };
  for (const auto& [id, part] : items_) {
    std::string descriptions;
    std::string changes;
    for (const Property& property : part.properties) {
      if (is_among_types(property.type, "clap irot imir")) {
        changes += static_cast<char>(property.link[0] | essential_bit);
      } else {
        descriptions += property.link;
      }
      if (property.type != "ispe") continue;
      char* const sides = writable(&property.body[4]);
      if (Size{static_cast<int>(AV_RB32(sides + 4)), static_cast<int>(AV_RB32(sides))} == stored_size)
        std::rotate(sides, sides + 4, sides + 8);
    }
    // With so few properties, each link is one byte.
    if (!changes.empty()) std::ranges::copy(descriptions + changes, writable(part.properties.front().link.data()));
  }
  return copy;
}

}  // namespace undistort
