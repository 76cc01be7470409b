#include "warp/pixel_layout.h"

#include <algorithm>
#include <vector>

#include "warp/error.h"

namespace undistort {
namespace {

// `planes` spells the samples as they lie in memory, with a space between planes: "y uv" is NV12, "yuyv" is YUY2.
PixelLayout spell_layout(std::string name, std::string_view planes, int depth, std::string_view subsampling = "444") {
  const auto has = [&](char letter) { return planes.find(letter) != std::string_view::npos; };
  PixelLayout layout{.name = std::move(name), .depth = depth, .component_count = 0};
  layout.model = has('r') ? ColorModel::rgb : has('u') ? ColorModel::yuv : ColorModel::gray;
  layout.type = depth == 8 ? SampleType::u8 : depth <= 16 ? SampleType::u16 : SampleType::f32;
  layout.chroma_shift_x = subsampling == "420" || subsampling == "422" ? 1 : 0;
  layout.chroma_shift_y = subsampling == "420" || subsampling == "440" ? 1 : 0;
  for (const char letter : std::string_view("yuvrgba")) {
    if (!has(letter)) continue;
    const std::size_t at = planes.find(letter);
    const std::size_t start = planes.rfind(' ', at) + 1;
    const std::string_view plane = planes.substr(start, planes.find(' ', at) - start);
    layout.components[layout.component_count++] = {
        .plane = static_cast<int>(std::ranges::count(planes.substr(0, at), ' ')),
        .offset = static_cast<int>(at - start),
        .step = static_cast<int>(plane.size() / std::ranges::count(plane, letter))};
  }
  return layout;
}

std::vector<PixelLayout> list_layouts() {
  std::vector<PixelLayout> layouts = {spell_layout("nv12", "y uv", 8, "420"),
                                      spell_layout("nv21", "y vu", 8, "420"),
                                      spell_layout("nv16", "y uv", 8, "422"),
                                      spell_layout("nv24", "y uv", 8),
                                      spell_layout("nv42", "y vu", 8),
                                      spell_layout("yuyv422", "yuyv", 8, "422"),
                                      spell_layout("uyvy422", "uyvy", 8, "422"),
                                      spell_layout("yvyu422", "yvyu", 8, "422"),
                                      spell_layout("yuv440p", "y u v", 8, "440"),
                                      spell_layout("ya8", "ya", 8),
                                      spell_layout("ya16", "ya", 16),
                                      spell_layout("yaf32", "ya", 32),
                                      spell_layout("rgb24", "rgb", 8),
                                      spell_layout("bgr24", "bgr", 8),
                                      spell_layout("rgba", "rgba", 8),
                                      spell_layout("bgra", "bgra", 8),
                                      spell_layout("argb", "argb", 8),
                                      spell_layout("abgr", "abgr", 8),
                                      spell_layout("rgb48", "rgb", 16),
                                      spell_layout("bgr48", "bgr", 16),
                                      spell_layout("rgba64", "rgba", 16),
                                      spell_layout("bgra64", "bgra", 16),
                                      spell_layout("rgbf32", "rgb", 32),
                                      spell_layout("bgrf32", "bgr", 32),
                                      spell_layout("bgraf32", "bgra", 32),
                                      spell_layout("rgbaf32", "rgba", 32),
                                      spell_layout("rgbp", "r g b", 8),
                                      spell_layout("rgbpf32", "r g b", 32)};
  // The padding byte is carried like alpha.
  for (const auto& [name, planes] : {std::pair{"rgb0", "rgba"}, {"bgr0", "bgra"}, {"0rgb", "argb"}, {"0bgr", "abgr"}}) {
    layouts.push_back(spell_layout(name, planes, 8));
  }
  for (const int depth : {8, 9, 10, 12, 14, 16, 32}) {
    const std::string suffix = depth == 8 ? "" : depth == 32 ? "f32" : std::to_string(depth);
    layouts.push_back(spell_layout("gray" + suffix, "y", depth));
    layouts.push_back(spell_layout("gbrp" + suffix, "g b r", depth));
    layouts.push_back(spell_layout("gbrap" + suffix, "g b r a", depth));
    if (depth == 32) continue;
    for (const auto& [subsampling, semi_planar] : {std::pair{"420", "p0"}, {"422", "p2"}, {"444", "p4"}}) {
      const std::string tail = std::string(subsampling).append("p").append(suffix);
      layouts.push_back(spell_layout("yuv" + tail, "y u v", depth, subsampling));
      layouts.push_back(spell_layout("yuva" + tail, "y u v a", depth, subsampling));
      if (depth != 10 && depth != 12 && depth != 16) continue;
      layouts.push_back(spell_layout(semi_planar + suffix, "y uv", depth, subsampling));
      layouts.back().shift = 16 - depth;
    }
  }
  return layouts;
}

}  // namespace

int PixelLayout::plane_count() const { return 1 + std::ranges::max(components, {}, &Component::plane).plane; }

Size PixelLayout::component_size(int component, Size frame) const {
  if (!is_chroma(component)) return frame;
  return {(frame.width + chroma_shift_x) >> chroma_shift_x, (frame.height + chroma_shift_y) >> chroma_shift_y};
}

Size PixelLayout::plane_extent(int plane, Size frame) const {
  Size extent;
  for (int c = 0; c < component_count; ++c) {
    if (components[c].plane != plane) continue;
    const Size size = component_size(c, frame);
    extent = {std::max(extent.width, size.width * components[c].step * sample_bytes()), size.height};
  }
  return extent;
}

std::span<const PixelLayout> pixel_layouts() {
  // Never destroyed, since a thread may still be at work when the process ends.
  static const auto& layouts = *new std::vector<PixelLayout>(list_layouts());
  return layouts;
}

const PixelLayout* find_pixel_layout(std::string_view name) {
  const auto layouts = pixel_layouts();
  const auto found = std::ranges::find(layouts, name, &PixelLayout::name);
  return found == layouts.end() ? nullptr : &*found;
}

const PixelLayout& pixel_layout(std::string_view name) {
  const PixelLayout* layout = find_pixel_layout(name);
  if (layout == nullptr) throw UsageError("no pixel layout is called " + std::string(name));
  return *layout;
}

}  // namespace undistort
