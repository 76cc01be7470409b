#include "cuda/host_frames.h"

#include <algorithm>
#include <cstring>

namespace undistort::cuda {
namespace {

constexpr int most_copying_threads = 12;  // More only share the same memory bandwidth.

struct Band {
  int plane;
  int first_row;
  Size extent;  // The width in bytes.
};

std::vector<Band> bands_of(const FrameFormat& format) {
  // Each band costs a call or two.
  const int band_bytes = static_cast<int>(std::clamp<std::size_t>(frame_bytes(format) / 8, 192 << 10, 512 << 10));
  std::vector<Band> bands;
  for (int p = 0; p < format.layout->plane_count(); ++p) {
    const Size extent = format.layout->plane_extent(p, format.size);
    const int rows = std::max(1, band_bytes / extent.width);
    for (int y = 0; y < extent.height; y += rows)
      bands.push_back({p, y, {extent.width, std::min(rows, extent.height - y)}});
  }
  return bands;
}

void copy_band(const Band& band, const ConstFrameView& from, const FrameView& to) {
  for (int y = band.first_row; y < band.first_row + band.extent.height; ++y) {
    std::memcpy(to.planes[band.plane].row(y), from.planes[band.plane].row(y), band.extent.width);
  }
}

void send_band(const Band& band, const ConstFrameView& from, const FrameView& to, cudaStream_t stream) {
  const PlaneView& target = to.planes[band.plane];
  check(cudaMemcpyAsync(target.row(band.first_row), from.planes[band.plane].row(band.first_row),
                        target.pitch * band.extent.height, cudaMemcpyDefault, stream),
        "copy a frame");
}

// Null unless it is pinned.
std::uint8_t* mapped_address(const std::uint8_t* host) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, host), "describe a frame");
  return attributes.type != cudaMemoryTypeUnregistered ? static_cast<std::uint8_t*>(attributes.devicePointer) : nullptr;
}

}  // namespace

std::optional<FrameView> mapped_view(const ConstFrameView& host) {
  FrameView view{.format = host.format, .memory = Memory::device};
  for (int p = 0; p < host.format.layout->plane_count(); ++p) {
    const Size extent = host.format.layout->plane_extent(p, host.format.size);
    view.planes[p] = {mapped_address(host.planes[p].data), host.planes[p].pitch};
    if (view.planes[p].data == nullptr ||
        mapped_address(host.planes[p].row(extent.height - 1) + extent.width - 1) == nullptr) {
      return std::nullopt;
    }
  }
  return view;
}

template <class Work>
void BandCopier::for_each_band(const FrameFormat& format, Work work) {
  const std::vector<Band> bands = bands_of(format);
  const auto count = static_cast<int>(bands.size());
  if (frame_bytes(format) <= 512 << 10) {
    for (int i = 0; i < count; ++i) work(bands[i], i);
    return;
  }
  std::call_once(pool_started_, [this] { pool_.emplace(std::min(available_cores(), most_copying_threads)); });
  pool_->for_each(count, [&](int i) {
    const GpuScope scope(device_);
    work(bands[i], i);
  });
}

void BandCopier::copy(const ConstFrameView& from, const FrameView& to) {
  for_each_band(from.format, [&](const Band& band, int /*index*/) { copy_band(band, from, to); });
}

void BandCopier::upload(const ConstFrameView& pageable, const FrameView& pinned, const FrameView& device,
                        cudaStream_t stream) {
  for_each_band(pageable.format, [&](const Band& band, int /*index*/) {
    copy_band(band, pageable, pinned);
    send_band(band, pinned, device, stream);
  });
}

void BandCopier::start_download(const ConstFrameView& device, const FrameView& pinned, std::vector<Event>& arrivals,
                                cudaStream_t stream) {
  const std::vector<Band> bands = bands_of(device.format);
  while (arrivals.size() < bands.size()) arrivals.push_back(make_untimed_event());
  for (std::size_t i = 0; i < bands.size(); ++i) {
    send_band(bands[i], device, pinned, stream);
    check(cudaEventRecord(arrivals[i].get(), stream), "record an event");
  }
}

void BandCopier::finish_download(const ConstFrameView& pinned, const FrameView& pageable,
                                 const std::vector<Event>& arrivals) {
  for_each_band(pinned.format, [&](const Band& band, int index) {
    check(cudaEventSynchronize(arrivals[index].get()), "finish a frame");
    copy_band(band, pinned, pageable);
  });
}

}  // namespace undistort::cuda
