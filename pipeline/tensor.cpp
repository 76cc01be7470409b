#include "pipeline/tensor.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace undistort {
namespace {

// Nothing is converted, so the names say only how samples lie. The last has three planes.
const PixelLayout* tensor_layout(SampleType type, int index) {
  static const auto layouts = [] {
    constexpr std::array names{"gray",   "ya8",    "rgb24",   "rgba",  "gbrp",   "gray16",  "ya16",   "rgb48",
                               "rgba64", "gbrp16", "grayf32", "yaf32", "rgbf32", "rgbaf32", "gbrpf32"};
    std::array<const PixelLayout*, names.size()> found{};
    std::ranges::transform(names, found.begin(), find_pixel_layout);
    return found;
  }();
  return layouts[5 * static_cast<int>(type) + index];
}

bool steps_by(const TensorView::Axis& axis, std::ptrdiff_t bytes) { return axis.size == 1 || axis.stride == bytes; }

// Whether its rows hold pixels of this many samples each, and do not overlap.
bool has_rows_of(const TensorView& tensor, std::int64_t samples) {
  const int bytes = sample_bytes(tensor.type);
  return (samples == 1 || steps_by(tensor.channel, bytes)) && steps_by(tensor.column, samples * bytes) &&
         (tensor.row.size == 1 || std::abs(tensor.row.stride) >= tensor.column.size * samples * bytes);
}

FrameView first_frame_of(const TensorView& tensor, const PixelLayout& layout) {
  const auto side = [](std::int64_t size) { return static_cast<int>(std::min<std::int64_t>(size, 1 << 24)); };
  FrameView frame{.format = {&layout, {side(tensor.column.size), side(tensor.row.size)}}, .memory = tensor.memory};
  for (int p = 0; p < layout.plane_count(); ++p) {
    frame.planes[p] = {tensor.data + p * tensor.channel.stride,
                       tensor.row.size > 1 ? tensor.row.stride : layout.plane_extent(p, frame.format.size).width};
  }
  return frame;
}

std::pair<const std::uint8_t*, const std::uint8_t*> bytes_spanned(const TensorView& tensor) {
  std::pair span{tensor.data, tensor.data + sample_bytes(tensor.type)};
  for (const TensorView::Axis& axis : {tensor.image, tensor.channel, tensor.row, tensor.column}) {
    (axis.stride < 0 ? span.first : span.second) += (axis.size - 1) * axis.stride;
  }
  return span;
}

void check_tensors(const TensorView& source, const TensorView& output) {
  if (source.type != output.type || source.memory != output.memory || source.image.size != output.image.size ||
      source.channel.size != output.channel.size) {
    throw UsageError("the output's type, device, channels or number of images is not the source's");
  }
  if (source.image.size * source.channel.size > std::numeric_limits<int>::max()) throw UsageError("too many images");
  // Of single frames, the Undistorter knows more exactly.
  const bool is_one_plane =
      source.image.size == 1 && (source.channel.size == 1 || has_rows_of(source, source.channel.size));
  const auto [source_begin, source_end] = bytes_spanned(source);
  const auto [output_begin, output_end] = bytes_spanned(output);
  if (!is_one_plane && source_begin < output_end && output_begin < source_end)
    throw UsageError("the output overlaps the source");
}

}  // namespace

bool correct_tensor(Undistorter& undistorter, const TensorView& source, const TensorView& output, void* stream) {
  const std::int64_t channels = source.channel.size;
  if (source.image.size == 0 || channels == 0) return true;
  check_tensors(source, output);
  const bool is_packed = channels <= 4 && has_rows_of(source, channels) && has_rows_of(output, channels);
  if (!is_packed && !(has_rows_of(source, 1) && has_rows_of(output, 1))) return false;

  // Three planes share the work of finding their positions.
  const bool takes_three_planes = !is_packed && channels == 3;
  const PixelLayout& layout = *tensor_layout(source.type, is_packed            ? static_cast<int>(channels) - 1
                                                          : takes_three_planes ? 4
                                                                               : 0);
  const FrameView from = first_frame_of(source, layout);
  const FrameView to = first_frame_of(output, layout);
  FrameStack outer{static_cast<int>(source.image.size), source.image.stride, output.image.stride};
  FrameStack inner{static_cast<int>(channels) / layout.component_count, source.channel.stride, output.channel.stride};
  if (inner.count == 1) {
    inner = std::exchange(outer, {});
  } else if (outer.source_stride == inner.count * inner.source_stride &&
             outer.output_stride == inner.count * inner.output_stride) {
    inner.count *= std::exchange(outer.count, 1);
  }
  if (inner.count == 1) inner = {};

  std::vector<std::unique_ptr<Job>> jobs;
  for (int i = 0; i < outer.count; ++i) {
    const FrameView first_source = moved(from, i * outer.source_stride);
    const FrameView first_output = moved(to, i * outer.output_stride);
    if (source.memory == Memory::device) {
      undistorter.enqueue(first_source, first_output, stream, inner);
      continue;
    }
    for (int k = 0; k < inner.count; ++k) {
      constexpr std::size_t jobs_in_flight = 3;
      jobs.push_back(undistorter.submit(moved(first_source, k * inner.source_stride),
                                        moved(first_output, k * inner.output_stride), Timing::off));
      if (jobs.size() < jobs_in_flight) continue;
      jobs.front()->wait();
      jobs.erase(jobs.begin());
    }
  }
  for (const std::unique_ptr<Job>& job : jobs) job->wait();
  return true;
}

}  // namespace undistort
