#include "pipeline/encode/subtitle_cues.h"

#include <algorithm>
#include <string_view>

namespace undistort {
namespace {

std::string_view text_of(std::string_view event) {
  constexpr int fields_before_text = 8;
  for (int field = 0; field < fields_before_text; ++field) event.remove_prefix(event.find(',') + 1);
  return event;
}

}  // namespace

std::vector<Cue> CueMerger::add(Cue cue) {
  std::vector<Cue> pieces = pieces_until(cue.start);
  now_ = std::max(now_, cue.start);
  if (cue.end > now_) {
    shown_.push_back(std::move(cue));
  } else if (shown_.empty()) {
    pieces.push_back(std::move(cue));  // It has no duration.
  }
  return pieces;
}

std::vector<Cue> CueMerger::pieces_until(std::int64_t time) {
  std::vector<Cue> pieces;
  while (!shown_.empty() && now_ < time) {
    const std::int64_t end = std::min(time, std::ranges::min_element(shown_, {}, &Cue::end)->end);
    std::string event = shown_.front().event;
    // Each text begins in the plain style, on a new line.
    for (std::size_t i = 1; i < shown_.size(); ++i) event.append("{\\r}\\N").append(text_of(shown_[i].event));
    pieces.push_back({now_, end, std::move(event)});
    now_ = end;
    std::erase_if(shown_, [&](const Cue& cue) { return cue.end <= end; });
  }
  return pieces;
}

}  // namespace undistort
