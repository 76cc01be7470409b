#pragma once

#include <filesystem>
#include <optional>

#include "warp/image.h"
#include "warp/sampling.h"

// Tells depth maps and label images from photographs. The rules favour pictures: a photograph that is taken for labels
// is drawn with ragged edges, and one that is taken for depth stops a run that turns the view.

namespace undistort {

// What the words in a file's name, or else in its folder's, say: depth, labels, or else `automatic`.
Content content_by_name(const std::filesystem::path& file);

// For a frame of one channel, or of palette indices, in host memory. A name tips the balance, but does not overrule the
// texture of a photograph. Nothing if the frame is blank, or holds only faint noise, and has no telling name.
std::optional<Content> guess_content(const ConstFrameView& frame, Content by_name);

}  // namespace undistort
