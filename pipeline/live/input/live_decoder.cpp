#include "pipeline/live/input/live_decoder.h"

#include "config/log.h"
#include "cuda/trace.h"
#include "pipeline/capture/probe.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/thread_pool.h"

namespace undistort {
namespace {

// Seconds that a packet may have waited when a key frame arrives. Both ride out a burst from the network.
constexpr double picture_patience = 0.1;
constexpr double group_patience = 0.5;
// Past either of these, no key frame is awaited before skipping.
constexpr double longest_backlog = 3;
constexpr std::size_t largest_backlog = std::size_t{1} << 30;
// Stored data is read this far ahead, which is enough to see a camera's opening burst end.
constexpr std::size_t most_stored_packets = 250;
constexpr std::size_t most_stored_packet_bytes = std::size_t{64} << 20;

constexpr double longest_wait_for_key = 15;  // Some streams mark none.
constexpr double complaint_interval = 10;
constexpr std::size_t most_frames_in_decoder = 64;

int live_decoding_threads() { return std::min(available_cores(), 4); }

bool has_only_key_frames(AVCodecID codec) {
  const AVCodecDescriptor* about = avcodec_descriptor_get(codec);
  return about != nullptr && (about->props & AV_CODEC_PROP_INTRA_ONLY) != 0;
}

}  // namespace

LiveDecoder::LiveDecoder(const InputSetup& setup, const SourcePace& pace, InputStreams streams, InputDecoders& decoders,
                         Deliver deliver)
    : setup_(setup),
      pace_(pace),
      streams_(std::move(streams)),
      decoders_(decoders),
      deliver_(std::move(deliver)),
      is_intra_only_(has_only_key_frames(streams_.video().codecpar->codec_id)),
      awaits_key_since_(pace_.now()) {
  const AVCodecID codec = streams_.video().codecpar->codec_id;
  if (codec == AV_CODEC_ID_RAWVIDEO) {
    uncompressed_ = open_decoder(false, true);
    return;
  }
  std::vector<std::unique_ptr<Decoder>> opened;
  opened.push_back(open_decoder(true, true));
  // JPEG pictures are decoded side by side, and none waits for another. On the GPU they then form batches.
  const int width = codec != AV_CODEC_ID_MJPEG ? 1 : decoders_.decodes_jpeg_on_gpu() ? 12 : live_decoding_threads();
  while (std::ssize(opened) < width) opened.push_back(open_decoder(false, true));
  workers_.reserve(width);
  for (std::unique_ptr<Decoder>& decoder : opened) workers_.emplace_back(&LiveDecoder::serve, this, std::move(decoder));
}

LiveDecoder::~LiveDecoder() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  filled_.notify_all();
  turn_ended_.notify_all();
}

std::unique_ptr<Decoder> LiveDecoder::open_decoder(bool is_first, bool low_delay) {
  const AVCodecParameters& video = *streams_.video().codecpar;
  const DecoderSetup setup{avcodec_find_decoder(video.codec_id),
                           video,
                           microseconds,
                           live_decoding_threads() + (low_delay ? 0 : 1),
                           setup_.ring,
                           setup_.address.name(),
                           low_delay};
  return is_first ? decoders_.open_video(setup, Demand::live) : decoders_.open_picture(setup);
}

void LiveDecoder::skip_queue() {
  setup_.counts.skipped += std::ssize(queue_);
  queue_.clear();
  queued_bytes_ = 0;
  has_skipped_ = true;
}

void LiveDecoder::skip_if_late(bool is_key, double arrived) {
  if (queue_.empty() || pace_.keeps(queued_bytes_ > largest_backlog ? arrived : queue_.front().time)) return;
  const double backlog = arrived - queue_.front().time;
  if (is_key && backlog > (is_intra_only_ ? picture_patience : group_patience)) {
    skip_queue();
  } else if (backlog > longest_backlog || queued_bytes_ > largest_backlog) {
    skip_queue();
    awaits_key_since_ = arrived;
  }
}

bool LiveDecoder::is_full(double arrived) const {
  if (queued_bytes_ > largest_backlog) return pace_.keeps(arrived);
  return (queue_.size() >= most_stored_packets || queued_bytes_ > most_stored_packet_bytes) && pace_.is_stored(arrived);
}

void LiveDecoder::push(PacketPtr packet, double arrived) {
  // Waking a thread would take longer than this does.
  if (uncompressed_) {
    for (DecodedFrame& frame : decode(uncompressed_, {std::move(packet), arrived})) {
      deliver_(std::move(frame));
    }
    return;
  }
  std::unique_lock lock(mutex_);
  turn_ended_.wait(lock, setup_.stop, [&] { return failure_ || !is_full(arrived); });
  if (failure_) std::rethrow_exception(failure_);
  const bool is_key = is_intra_only_ || (packet->flags & AV_PKT_FLAG_KEY) != 0;
  skip_if_late(is_key, arrived);
  if (!is_key && awaits_key_since_ && arrived - *awaits_key_since_ < longest_wait_for_key) {
    // Those before the first picture of a connection were never ours to lose.
    if (has_skipped_) ++setup_.counts.skipped;
    return;
  }
  awaits_key_since_.reset();
  queued_bytes_ += packet->size;
  queue_.push_back({std::move(packet), arrived, std::exchange(has_skipped_, false)});
  filled_.notify_one();
}

void LiveDecoder::wait_until_idle() {
  std::unique_lock lock(mutex_);
  turn_ended_.wait(lock, setup_.stop,
                   [this] { return failure_ || (queue_.empty() && delivered_tickets_ == next_ticket_); });
  if (failure_) std::rethrow_exception(failure_);
}

void LiveDecoder::finish() {
  if (const std::lock_guard lock(mutex_); !is_intra_only_) {
    queue_.push_back({.time = pace_.now()});
    filled_.notify_one();
  }
  wait_until_idle();
}

bool LiveDecoder::is_barren() const {
  constexpr int deepest_reordering = 16;
  return barren_packets_ > deepest_reordering && pace_.now() - barren_since_ > setup_.settings.network.timeout;
}

void LiveDecoder::serve(std::unique_ptr<Decoder> decoder) {
  std::unique_lock lock(mutex_);
  try {
    while (true) {
      filled_.wait(lock, [this] { return is_stopping_ || !queue_.empty(); });
      if (is_stopping_) return;
      const Arrival arrival = std::move(queue_.front());
      queue_.pop_front();
      queued_bytes_ -= arrival.packet ? arrival.packet->size : 0;
      const std::int64_t ticket = next_ticket_++;
      lock.unlock();
      std::vector<DecodedFrame> frames = decode(decoder, arrival);

      lock.lock();
      turn_ended_.wait(lock, [&] { return is_stopping_ || delivered_tickets_ == ticket; });
      if (is_stopping_) return;
      lock.unlock();
      for (DecodedFrame& frame : frames) deliver_(std::move(frame));
      lock.lock();
      ++delivered_tickets_;
      turn_ended_.notify_all();
    }
  } catch (...) {
    if (!lock) lock.lock();
    failure_ = std::current_exception();
    is_stopping_ = true;
    turn_ended_.notify_all();
  }
}

std::vector<DecodedFrame> LiveDecoder::decode(std::unique_ptr<Decoder>& decoder, const Arrival& arrival) {
  const TraceRange range("decode");
  const AVPacket* packet = arrival.packet.get();
  if (!is_intra_only_ && arrival.follows_skip) {
    if (++late_groups_ > 1 && !std::exchange(uses_frame_threads_, true)) {
      logger().warn("{}: decoding is too slow; working on several frames at once, which adds that much delay",
                    setup_.address.name().string());
    }
    setup_.counts.skipped += std::ssize(std::exchange(arrivals_, {}));
    last_time_ = AV_NOPTS_VALUE;
    decoder.reset();
    decoder = open_decoder(true, !uses_frame_threads_);
  } else if (!is_intra_only_ && packet != nullptr && (packet->flags & AV_PKT_FLAG_KEY) != 0 &&
             pace_.now() - arrival.time < picture_patience) {
    late_groups_ = 0;
  }

  const double start = pace_.now();
  if (!is_intra_only_ && packet != nullptr && (packet->flags & AV_PKT_FLAG_DISCARD) == 0) {
    arrivals_[packet_time(*packet)] = arrival.time;
    if (arrivals_.size() > most_frames_in_decoder) {
      arrivals_.erase(arrivals_.begin());
      ++setup_.counts.undecodable;
      last_time_ = AV_NOPTS_VALUE;
    }
  }
  decoder->send(packet);
  std::vector<DecodedFrame> frames;
  while (FramePtr frame = decoder->receive()) frames.push_back({std::move(frame), arrival.time});
  const double decode_ms = 1000 * (pace_.now() - start);

  if (!frames.empty()) {
    barren_packets_ = 0;
  } else if (barren_packets_++ == 0) {
    barren_since_ = start;
  }

  std::string complaint = decoder->take_complaint();
  if (complaint.empty() && packet != nullptr && (packet->flags & AV_PKT_FLAG_CORRUPT) != 0) {
    complaint = "a packet is incomplete";
  }
  if (!complaint.empty()) note_damage(complaint);
  if (is_intra_only_ && frames.empty() && !complaint.empty()) ++setup_.counts.undecodable;

  for (DecodedFrame& decoded : frames) {
    AVFrame& frame = *decoded.frame;
    frame.pts = is_intra_only_ ? packet_time(*packet) : frame.best_effort_timestamp;
    if (!is_intra_only_) decoded.arrived = take_arrival(frame, arrival.time);
    decoded.decode_ms = decode_ms;
    complete_from_stream(frame, streams_.video(), setup_.address.name());
  }
  return frames;
}

double LiveDecoder::take_arrival(const AVFrame& frame, double fallback) {
  const auto own = arrivals_.lower_bound(frame.pts);
  // Earlier packets will give no frame now, and a gap in the times is frames that never came. Without damage nearby
  // they are second fields and a variable rate.
  constexpr int reach_of_damage = 4;
  const std::int64_t previous = std::exchange(last_time_, frame.pts);
  if (frames_since_damage_ < reach_of_damage) {
    ++frames_since_damage_;
    const std::int64_t unused = std::distance(arrivals_.begin(), own);
    setup_.counts.undecodable += unused;
    if (previous != AV_NOPTS_VALUE && frame.pts > previous) {
      setup_.counts.lost +=
          std::max<std::int64_t>(0, av_rescale(frame.pts - previous, 1, streams_.frame_period()) - 1 - unused);
    }
  }
  const bool is_known = own != arrivals_.end() && own->first == frame.pts;
  const double arrived = is_known ? own->second : fallback;
  arrivals_.erase(arrivals_.begin(), is_known ? std::next(own) : own);
  return arrived;
}

void LiveDecoder::note_damage(const std::string& complaint) {
  ++setup_.counts.damaged;
  if (!is_intra_only_) frames_since_damage_ = 0;
  if (pace_.now() < next_complaint_) return;
  next_complaint_ = pace_.now() + complaint_interval;
  logger().warn("{}: damaged: {}", setup_.address.name().string(), complaint);
}

}  // namespace undistort
