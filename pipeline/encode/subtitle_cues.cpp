#include "pipeline/encode/subtitle_cues.h"

#include <algorithm>
#include <list>
#include <set>
#include <string_view>

namespace undistort {
namespace {

std::string_view text_of(std::string_view event) {
  constexpr int fields_before_text = 8;
  for (int field = 0; field < fields_before_text; ++field) event.remove_prefix(event.find(',') + 1);
  return event;
}

}  // namespace

std::vector<Cue> without_overlaps(std::vector<Cue> cues) {
  if (cues.size() < 2) return cues;
  std::ranges::stable_sort(cues, {}, &Cue::start);
  std::set<std::int64_t> cuts;
  for (const Cue& cue : cues) cuts.insert({cue.start, cue.end});

  std::vector<Cue> pieces;
  std::list<Cue> shown;
  auto next = cues.begin();
  for (const std::int64_t time : cuts) {
    if (!shown.empty()) pieces.back().end = time;
    for (; next != cues.end() && next->start <= time; ++next) shown.push_back(std::move(*next));
    shown.remove_if([&](const Cue& cue) { return cue.end <= time; });
    if (shown.empty()) continue;
    std::string event = shown.front().event;
    // Each text begins in the plain style, on a new line.
    for (auto cue = std::next(shown.begin()); cue != shown.end(); ++cue)
      event.append("{\\r}\\N").append(text_of(cue->event));
    pieces.push_back({time, time, std::move(event)});
  }
  return pieces;
}

}  // namespace undistort
