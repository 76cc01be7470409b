#include "pipeline/batch/file_cost.h"

#include <algorithm>

#include "pipeline/ordered_tasks.h"

namespace undistort {

FileCost file_cost(const BatchFile& file, double frame_pixels, const WorkerMeans& worker) {
  // Threads that call nvJPEG mostly wait: two batches are being decoded, two more fill, and others are being encoded.
  constexpr int nvjpeg_files = 48;
  // A video has threads of its own. Others fill the gaps while it opens, waits on a reference and drains.
  const int videos = std::max(2, worker.cores * 3 / 4);
  const bool is_video = file.kind == MediaKind::video;
  const bool is_jpeg = file.kind == MediaKind::jpeg;
  const int at_once = is_video ? videos : is_jpeg && worker.has_nvjpeg ? nvjpeg_files : worker.cores + 1;

  // A video's codecs hold frames for each of their threads; a still has two frames, and a few copies of its bytes.
  const double bytes_per_pixel = is_video ? 70 + 20 * codec_threads() : is_jpeg ? 8 : 24;
  const double coded_bytes = is_video ? 0 : 5.0 * static_cast<double>(file.identity.bytes);
  return {1.0 / (worker.jobs > 0 ? worker.jobs : at_once), bytes_per_pixel * frame_pixels + coded_bytes};
}

}  // namespace undistort
