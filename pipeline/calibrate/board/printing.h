#pragma once

#include "pipeline/calibrate.h"
#include "pipeline/calibrate/opencv.h"

namespace undistort {

// In black and white, with a margin of one square.
cv::Mat board_picture(const Board& board, int pixels_per_square);

// As a PDF to print, or a PNG for a screen.
void print_board(const Board& board, const std::filesystem::path& output, bool overwrite);

}  // namespace undistort
