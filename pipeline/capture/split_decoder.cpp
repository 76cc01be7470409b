#include "pipeline/capture/split_decoder.h"

#include <utility>

#include "config/log.h"
#include "cuda/trace.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

constexpr std::size_t max_packet_bytes = std::size_t{512} << 20;
constexpr std::size_t serial_lead = 8;             // Packets or frames that the front run may always be ahead.
constexpr std::size_t longest_awaited_run = 1024;  // Packets that are read in the hope of an entry point.
// Enough frames to fill the queues and an encoder's look-ahead, after which a slow sink shows.
constexpr int demand_window = 24;
constexpr double demanding_share = 0.75;

}  // namespace

SplitDecoder::SplitDecoder(const AVCodecParameters& parameters, const SplitPlan& plan, OpenSession open_session)
    : open_session_(std::move(open_session)), plan_(plan), entries_(parameters), splits_(!plan.on_demand) {
  const std::lock_guard lock(mutex_);
  begin_run();
  runs_.front().is_first = true;
}

SplitDecoder::~SplitDecoder() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  run_added_.notify_all();
  room_made_.notify_all();
  for (Run& run : runs_) run.fed.notify_all();
}

void SplitDecoder::begin_run() {
  unclaimed_.push_back(&runs_.emplace_back());
  run_added_.notify_one();
  if (unclaimed_.size() > idle_sessions_ && std::ssize(sessions_) < plan_.sessions) {
    sessions_.emplace_back([this] { serve(); });
  }
}

void SplitDecoder::feed(Run& run, PacketPtr packet) {
  packet_bytes_ += packet->size;
  run.packets.push_back(std::move(packet));
  ++run.packet_count;
  run.fed.notify_one();
}

void SplitDecoder::close(Run& run) {
  run.has_all_packets = true;
  run.fed.notify_one();
}

void SplitDecoder::close_seam() {
  if (seam_ != nullptr) close(*std::exchange(seam_, nullptr));
  seam_packets_.clear();
}

void SplitDecoder::send(const AVPacket* packet) {
  const Entry entry = packet != nullptr ? entries_.classify(*packet) : Entry::closed;
  const std::lock_guard lock(mutex_);
  if (entry == Entry::leading && seam_ != nullptr) {
    for (PacketPtr& reference : std::exchange(seam_packets_, {})) feed(*seam_, std::move(reference));
    feed(*seam_, clone_packet(*packet));
    return;
  }
  // Only the second field of the entry point itself may come between it and its leading pictures.
  const bool is_entry = entry == Entry::closed || entry == Entry::open;
  if (is_entry || runs_.back().packet_count >= 2) close_seam();

  Run& last = runs_.back();
  if (packet == nullptr) {
    close(last);
    has_ended_ = true;
    return;
  }
  if (is_entry && splits_ && last.packet_count >= plan_.shortest_run) {
    if (entry == Entry::open) {
      seam_ = &last;
    } else {
      close(last);
    }
    begin_run();
  }
  feed(runs_.back(), clone_packet(*packet));
  if (seam_ != nullptr) seam_packets_.emplace_back(clone_packet(*packet))->flags |= AV_PKT_FLAG_DISCARD;
}

bool SplitDecoder::wants_packets() const {
  if (has_ended_) return false;
  const Run& front = runs_.front();
  if (!front.has_all_packets && front.packets.size() < serial_lead)
    return packet_bytes_ < max_packet_bytes || front.packets.empty();
  return splits_ && std::ssize(runs_) < 2 * plan_.sessions && packet_bytes_ < max_packet_bytes &&
         runs_.back().packets.size() < longest_awaited_run;
}

FramePtr SplitDecoder::receive() {
  std::unique_lock lock(mutex_);
  while (!runs_.empty() && !wants_packets()) {
    Run& run = runs_.front();
    if (!run.results.empty()) {
      Result result = std::move(run.results.front());
      run.results.pop_front();
      --waiting_results_;
      room_made_.notify_all();
      position_ = std::max(position_, result.position);
      if (complaint_.empty()) complaint_ = std::move(result.complaint);
      if (!result.frame) continue;
      note_frame(*result.frame);
      return std::move(result.frame);
    }
    if (run.failure) std::rethrow_exception(run.failure);
    if (run.is_finished) {
      runs_.pop_front();
      room_made_.notify_all();
    } else {
      waited_seconds_ += seconds_for([&] { front_changed_.wait(lock); });
    }
  }
  return nullptr;
}

void SplitDecoder::note_frame(const AVFrame& frame) {
  if (!plan_.on_demand) return;
  if (!is_on_device(frame)) {
    splits_ = false;
    plan_.frames_ahead = 0;
  }
  if (splits_ || plan_.frames_ahead == 0 || watched_frames_++ % demand_window != 0) return;
  const double now = steady_seconds();
  splits_ = watched_frames_ > 1 && waited_seconds_ > demanding_share * (now - watched_since_);
  if (splits_) logger().debug("decoding in up to {} sessions", plan_.sessions);
  watched_since_ = now;
  waited_seconds_ = 0;
}

std::string SplitDecoder::take_complaint() { return std::exchange(complaint_, {}); }

void SplitDecoder::serve() {
  std::unique_ptr<RunDecoder> decoder;
  while (true) {
    std::unique_lock lock(mutex_);
    ++idle_sessions_;
    run_added_.wait(lock, [this] { return is_stopping_ || !unclaimed_.empty(); });
    --idle_sessions_;
    if (is_stopping_) return;
    Run& run = *unclaimed_.front();
    unclaimed_.pop_front();
    lock.unlock();

    std::exception_ptr failure;
    try {
      if (!decoder) decoder = open_session_();
      if (!run.is_first) decoder->begin_midway();
      decode(*decoder, run);
    } catch (...) {
      failure = std::current_exception();
      decoder.reset();
    }
    lock.lock();
    run.failure = failure;
    run.is_finished = true;
    if (&run == &runs_.front()) front_changed_.notify_one();
  }
}

void SplitDecoder::decode(RunDecoder& decoder, Run& run) {
  std::int64_t position = AV_NOPTS_VALUE;
  bool asks_lossless = run.is_first;
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    run.fed.wait(lock, [&] { return is_stopping_ || run.has_all_packets || !run.packets.empty(); });
    if (is_stopping_) return;
    is_last = run.packets.empty();
    const PacketPtr packet = is_last ? nullptr : std::move(run.packets.front());
    if (packet) {
      run.packets.pop_front();
      packet_bytes_ -= packet->size;
      position = std::max(position, packet_time(*packet));
      if (wants_packets()) front_changed_.notify_one();
    }
    lock.unlock();

    const TraceRange range("decode");
    decoder.send(packet.get());
    for (bool has_frame = true; has_frame;) {
      Result result{decoder.receive(), decoder.take_complaint(), position};
      has_frame = result.frame != nullptr;
      if (has_frame && std::exchange(asks_lossless, false)) is_lossless_ = decoder.is_lossless(*result.frame);
      if ((has_frame || !result.complaint.empty()) && !deliver(run, std::move(result))) return;
    }
  }
}

// False once stopping.
bool SplitDecoder::deliver(Run& run, Result result) {
  std::unique_lock lock(mutex_);
  run.results.push_back(std::move(result));
  ++waiting_results_;
  const auto is_front = [&] { return &run == &runs_.front(); };
  if (is_front()) front_changed_.notify_one();
  room_made_.wait(lock, [&] {
    return is_stopping_ || (splits_ && waiting_results_ < plan_.frames_ahead) ||
           (is_front() && run.results.size() < serial_lead);
  });
  return !is_stopping_;
}

}  // namespace undistort
