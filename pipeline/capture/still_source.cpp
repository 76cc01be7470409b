#include "pipeline/capture/still_source.h"

#include <algorithm>

#include "config/log.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/stills/exr_file.h"
#include "pipeline/stills/png_chunks.h"
#include "pipeline/stills/still_metadata.h"
#include "warp/error.h"

namespace undistort {
namespace {

void report_gaps(const std::filesystem::path& input, const std::vector<std::int64_t>& numbers) {
  const auto gap = std::ranges::adjacent_find(numbers, [](std::int64_t a, std::int64_t b) { return b != a + 1; });
  if (gap == numbers.end()) return;
  logger().warn("{}: the numbers have gaps, the first between {} and {}; taking all {} files", input.string(), gap[0],
                gap[1], numbers.size());
}

std::vector<std::int64_t> select_numbers(const std::vector<std::int64_t>& numbers, const Selection& selection,
                                         double rate) {
  constexpr double rounding = 1e-6;
  std::vector<std::int64_t> chosen;
  std::int64_t in_window = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double since_start = static_cast<double>(i) / rate - selection.start + rounding;
    if (since_start < 0 || (selection.duration && since_start >= *selection.duration)) continue;
    if (in_window++ % selection.every == 0) chosen.push_back(numbers[i]);
  }
  return chosen;
}

std::filesystem::path saved_output(const SourceSetup& setup) {
  const auto route = std::ranges::find(setup.settings.routes, setup.input, &FileRoute::input);
  return route == setup.settings.routes.end() || route->output == "null" ? "" : route->output;
}

}  // namespace

StillSource::StillSource(const SourceSetup& setup, std::optional<NamePattern> pattern)
    : pattern_(std::move(pattern)),
      ring_(setup.ring),
      backend_(setup.backend),
      levels_(levels_for(setup.settings.engine.sampling.interpolation)),
      encode_(setup.settings.encode),
      output_(saved_output(setup)),
      decoders_(setup.settings.decoder, setup.input, setup.backend) {
  const std::filesystem::path& input = setup.input;
  const FileSettings& settings = setup.settings;
  const std::vector<std::int64_t> numbers = pattern_ ? pattern_->existing_numbers() : std::vector<std::int64_t>{1};
  if (numbers.empty()) throw Error(input.string() + ": no file has this name or fits it as a pattern");
  report_gaps(input, numbers);
  const AVRational rate = requested_rate(settings).value_or(AVRational{25, 1});
  numbers_ = select_numbers(numbers, settings.selection, av_q2d(rate));

  info_.name = input;
  info_.kind = pattern_ ? SourceKind::sequence : SourceKind::still;
  info_.every = settings.selection.every;
  info_.frame_rate = av_div_q(rate, {info_.every, 1});
  info_.time_base = av_inv_q(info_.frame_rate);
  info_.expected_frames = std::ssize(numbers_);
  const std::ptrdiff_t skipped = numbers_.empty() ? 0 : std::ranges::find(numbers, numbers_.front()) - numbers.begin();
  info_.window.shift = av_rescale(skipped, std::int64_t{AV_TIME_BASE} * rate.den, rate.num);
}

std::filesystem::path StillSource::path_at(std::size_t index) const {
  return pattern_ ? pattern_->path_of(numbers_[index]) : info_.name;
}

DecodedStill StillSource::decode(std::size_t index) {
  const auto open = [this](const DecoderSetup& setup, std::string_view) { return decoders_.open_picture(setup); };
  return decode_still(path_at(index), ring_, open, levels_);
}

void StillSource::choose_decoders(AVCodecID codec, Size size) {
  backend_.expect(1.0 * size.width * size.height * static_cast<double>(numbers_.size()));
  // A lone picture is decoded before nvJPEG would have started.
  const bool gains = numbers_.size() > 1 || (backend_.lasting_models() != nullptr && codec == AV_CODEC_ID_MJPEG);
  if (!gains && !decoders_.requires_hardware()) return;
  decoders_.accelerate_stills(codec, backend_.lasting_models());
  decoding_.set_width(decoders_.picture_width());
}

// It goes alone, since its size and codec decide where the rest are decoded. A JPEG's header tells them beforehand.
DecodedStill StillSource::decode_first() {
  std::optional<JpegLayout> jpeg;
  const auto open = [&](const DecoderSetup& setup, std::string_view file) {
    jpeg = read_jpeg_layout(file);
    if (jpeg) choose_decoders(setup.parameters.codec_id, jpeg->size);
    return decoders_.open_picture(setup);
  };
  DecodedStill still = decode_still(path_at(0), ring_, open, levels_);
  if (!jpeg) choose_decoders(still.codec, still.frame ? size_of(*still.frame) : Size{1000, 1000});
  return still;
}

// A sink of stills names the tags that it cannot keep. A video keeps none, and the first file speaks for the rest.
void StillSource::name_omissions(const DecodedStill& still, bool is_first) const {
  if (output_.empty()) return;
  TagLosses losses{.not_kept = encode_.drop.contains(Extra::data) ? Contents() : still.extras};
  const AVCodecID type = still_codec_for_name(output_);
  if (is_first && (type == AV_CODEC_ID_NONE || (type == AV_CODEC_ID_AV1 && pattern_ && !NamePattern::parse(output_)))) {
    add_exr_losses(still.content, AV_CODEC_ID_NONE, encode_, losses);
    if (!encode_.drop.contains(Extra::tags)) {
      if (holds_tags(still.content)) losses.not_kept.insert("its EXIF and other tags");
      losses.not_kept.merge(lost_png_chunks(still.content, ""));
    }
    losses.not_kept.merge(losses.untrue);
  }
  if (!losses.not_kept.empty()) info_.omissions->add(contents_line(info_.name, "left out", losses.not_kept));
}

std::optional<Picture> StillSource::read() {
  while (taken_ < numbers_.size()) {
    DecodedStill still = taken_ == 0 ? decode_first() : decoding_.take();
    for (; started_ < numbers_.size() && !decoding_.full(); ++started_) {
      decoding_.start([this, index = started_] { return decode(index); });
    }
    const std::size_t index = taken_++;
    if (!still.complaint.empty()) {
      damage_.add(path_at(index).string() + (still.frame ? ": damaged: " : ": cannot decode: ") + still.complaint);
    }
    if (!still.frame) {
      ++lost_frames_;
      continue;
    }
    name_omissions(still, info_.codec == AV_CODEC_ID_NONE);
    if (info_.codec == AV_CODEC_ID_NONE) {
      info_.codec = still.codec;
      info_.decoder = decoder_name(*still.frame, still.codec);
      info_.lossless = still.lossless;
      info_.pixel_aspect = still.frame->sample_aspect_ratio;
      info_.orientation = still_orientation(still.content);
    }
    still.frame->pts = static_cast<std::int64_t>(index);
    set_frame_duration(*still.frame, 1);
    return Picture{.frame = std::move(still.frame), .number = numbers_[index], .still_file = std::move(still.content)};
  }
  return std::nullopt;
}

}  // namespace undistort
