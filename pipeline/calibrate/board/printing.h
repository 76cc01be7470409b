#pragma once

#include "pipeline/calibrate.h"
#include "pipeline/calibrate/opencv.h"

namespace undistort {

// The fewest that hold a marker's six cells with a margin.
inline constexpr int pattern_pixels_per_square = 10;

// In black and white, with no margin.
cv::Mat board_pattern(const Board& board);

// As a PDF to print, or a PNG for a screen.
void print_board(const Board& board, const std::filesystem::path& output, bool overwrite);

}  // namespace undistort
