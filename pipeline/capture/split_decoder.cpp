#include "pipeline/capture/split_decoder.h"

#include <algorithm>
#include <utility>

#include "config/log.h"
#include "cuda/trace.h"
#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

constexpr std::size_t max_packet_bytes = std::size_t{512} << 20;
constexpr std::size_t serial_lead = 8;             // Packets or frames that the front run may always be ahead.
constexpr std::size_t longest_awaited_run = 1024;  // Packets that are read in the hope of an entry point.
constexpr std::size_t deepest_delay = 34;          // Packets until H.264 gives a frame: 16 and itself, as fields.
// Enough frames to fill the queues and an encoder's look-ahead, after which a slow sink shows.
constexpr int demand_window = 24;
constexpr double demanding_share = 0.75;

}  // namespace

SplitDecoder::SplitDecoder(const AVCodecParameters& parameters, const SplitPlan& plan, OpenSession open_session)
    : open_session_(std::move(open_session)),
      plan_(plan),
      entries_(parameters),
      chains_runs_(parameters.codec_id == AV_CODEC_ID_H264),
      width_(plan.on_demand ? 1 : plan.sessions) {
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
  if (unclaimed_.size() > idle_sessions_ && std::ssize(sessions_) < width_) {
    sessions_.emplace_back([this] { serve(); });
    if (sessions_.size() > 1) logger().debug("decoding in {} sessions", sessions_.size());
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
  if (is_entry && splits() && last.packet_count >= plan_.shortest_run) {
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
  // Runs differ in cost, so the sessions may get many runs past the front one.
  const std::size_t most_runs = width_ + frames_ahead() / plan_.shortest_run;
  return splits() && std::ssize(unclaimed_) <= width_ / 2 + 1 && runs_.size() < most_runs &&
         packet_bytes_ < max_packet_bytes && runs_.back().packets.size() < longest_awaited_run;
}

FramePtr SplitDecoder::receive() {
  const double start = plan_.clock();
  FramePtr frame = wait_for_frame();
  waited_seconds_ += plan_.clock() - start;
  if (frame) note_frame(*frame);
  return frame;
}

FramePtr SplitDecoder::wait_for_frame() {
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
      return std::move(result.frame);
    }
    if (run.failure) std::rethrow_exception(run.failure);
    if (run.is_finished) {
      runs_.pop_front();
      room_made_.notify_all();
    } else {
      front_changed_.wait(lock);
    }
  }
  return nullptr;
}

void SplitDecoder::note_frame(const AVFrame& frame) {
  const std::lock_guard lock(mutex_);
  if (plan_.device_only && !is_on_device(frame)) {
    width_ = 1;
    may_widen_ = false;
  }
  if (!may_widen_ || watched_frames_++ % demand_window != 0) return;
  const double now = plan_.clock();
  if (watched_frames_ > 1 && waited_seconds_ > demanding_share * (now - watched_since_)) {
    width_ = std::min(2 * width_, plan_.sessions);
  }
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
    Chain chain{unclaimed_.front()};
    unclaimed_.pop_front();
    lock.unlock();

    std::exception_ptr failure;
    try {
      if (!decoder) decoder = open_session_();
      decode(*decoder, chain);
    } catch (...) {
      failure = std::current_exception();
      decoder.reset();
    }
    for (Run* run : chain) finish(*run, failure);
  }
}

void SplitDecoder::finish(Run& run, const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex_);
  run.failure = failure;
  run.is_finished = true;
  if (&run == &runs_.front()) front_changed_.notify_one();
}

void SplitDecoder::decode(RunDecoder& decoder, Chain& chain) {
  for (bool is_last = false; !is_last;) {
    const PacketPtr packet = next_packet(chain);
    is_last = packet == nullptr;
    Run& run = *chain.back();
    if (!std::exchange(run.has_begun, true) && !run.is_first) decoder.begin_midway();
    if (packet) run.position = std::max(run.position, packet_time(*packet));
    if (packet && chain.size() > 1) run.opening_times.push_back(packet->pts);

    const TraceRange range("decode");
    decoder.send(packet.get());
    if (!collect(decoder, chain)) return;
  }
}

// Null at the end of the chain. After a flush FFmpeg's H.264 decoder builds a new NVDEC session, which stalls all the
// others. So where it can, a session goes straight on to another run, whose packets push out the last one's frames.
PacketPtr SplitDecoder::next_packet(Chain& chain) {
  std::unique_lock lock(mutex_);
  Run* run = chain.back();
  run->fed.wait(lock, [&] { return is_stopping_ || run->has_all_packets || !run->packets.empty(); });
  if (run->packets.empty() && chains_runs_ && chain.size() == 1 && !unclaimed_.empty() &&
      (unclaimed_.front()->has_all_packets || unclaimed_.front()->packets.size() >= deepest_delay)) {
    run = chain.emplace_back(unclaimed_.front());
    unclaimed_.pop_front();
  }
  if (is_stopping_ || run->packets.empty()) return nullptr;
  PacketPtr packet = std::move(run->packets.front());
  run->packets.pop_front();
  packet_bytes_ -= packet->size;
  if (wants_packets()) front_changed_.notify_one();
  return packet;
}

// Takes all that the decoder has. False once stopping.
bool SplitDecoder::collect(RunDecoder& decoder, Chain& chain) {
  const auto pass_on_complaint = [&] {
    Result result{.complaint = decoder.take_complaint(), .position = chain.back()->position};
    return result.complaint.empty() || deliver(*chain.back(), std::move(result));
  };
  const auto finish_oldest = [&] {
    finish(*chain.front());
    chain.pop_front();
  };
  if (!pass_on_complaint()) return false;
  while (FramePtr frame = decoder.receive()) {
    if (chain.size() > 1 && std::ranges::count(chain.back()->opening_times, frame->pts) > 0) finish_oldest();
    Run& run = *chain.front();
    if (run.is_first && !is_lossless_) is_lossless_ = decoder.is_lossless(*frame);
    if (!deliver(run, {std::move(frame), decoder.take_complaint(), run.position})) return false;
  }
  // An edit list may hide the next run's first frames.
  if (chain.size() > 1 && chain.back()->opening_times.size() >= deepest_delay) finish_oldest();
  return pass_on_complaint();
}

// False once stopping.
bool SplitDecoder::deliver(Run& run, Result result) {
  std::unique_lock lock(mutex_);
  const bool has_frame = result.frame != nullptr;
  run.results.push_back(std::move(result));
  ++waiting_results_;
  const auto is_front = [&] { return &run == &runs_.front(); };
  if (is_front()) front_changed_.notify_one();
  room_made_.wait(lock, [&] {
    return is_stopping_ || !has_frame || waiting_results_ < frames_ahead() ||
           (is_front() && run.results.size() < serial_lead);
  });
  return !is_stopping_;
}

}  // namespace undistort
