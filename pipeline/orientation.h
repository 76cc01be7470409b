#pragma once

namespace undistort {

// What a player does to a stored picture: it mirrors left and right if asked, and then turns it clockwise.
struct Orientation {
  int quarter_turns = 0;
  bool mirrored = false;
  bool operator==(const Orientation&) const = default;
};

}  // namespace undistort
