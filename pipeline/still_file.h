#pragma once

#include <filesystem>
#include <string>

#include "warp/image.h"

namespace undistort {

// Pictures in and out of files, with no metadata. Failures throw Error.

// The content of a file of the type that `name`'s extension gives. The type must hold the layout's samples as they
// are: PNG takes gray, gray16, rgb24, rgb48 and their forms with alpha; EXR takes gbrpf32 and gbrapf32.
std::string encode_still(const std::filesystem::path& name, const ConstFrameView& picture);
// Writes that through an OutputFile.
void write_still(const std::filesystem::path& path, const ConstFrameView& picture, bool overwrite);
// The stored pixels, unrotated, in their own layout or the nearest one that loses nothing.
Frame read_still(const std::filesystem::path& path);

}  // namespace undistort
