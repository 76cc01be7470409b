#include "warp/view/reframing.h"

#include <utility>
#include <vector>

namespace undistort {
namespace {

class ReframedMapping final : public Mapping {
 public:
  ReframedMapping(std::shared_ptr<const Mapping> inner, const Reframing& source, const Reframing& output)
      : inner_(std::move(inner)),
        source_(source),
        output_size_(output.size),
        old_output_(inverse(output.new_from_old)) {}

  Size source_size() const override { return source_.size; }
  Size output_size() const override { return output_size_; }

  void source_from_output(std::span<const Vec2> output, std::span<Vec2> source) const override {
    std::vector<Vec2> old(output.size());
    std::transform(output.begin(), output.end(), old.begin(), [&](Vec2 p) { return old_output_ * p; });
    inner_->source_from_output(old, source);
    for (Vec2& p : source) p = source_.new_from_old * p;
  }

  bool is_smooth_within(Vec2 low, Vec2 high) const override {
    const Vec2 a = old_output_ * low;
    const Vec2 b = old_output_ * high;
    return inner_->is_smooth_within({std::min(a.x, b.x), std::min(a.y, b.y)}, {std::max(a.x, b.x), std::max(a.y, b.y)});
  }

  // A smaller source's outer pixel centres lie further in. What was picture before must not turn into fill.
  double source_margin() const override {
    const double scale = std::min(norm(source_.new_from_old.linear.x), norm(source_.new_from_old.linear.y));
    return inner_->source_margin() * scale + std::max(0.0, (1 - scale) / 2 + 1e-9);
  }

  bool turns_axis() const override { return inner_->turns_axis(); }
  double depth_gain(Vec2 output) const override { return inner_->depth_gain(old_output_ * output); }

 private:
  std::shared_ptr<const Mapping> inner_;
  Reframing source_;
  Size output_size_;
  Affine2 old_output_;
};

}  // namespace

std::shared_ptr<const Mapping> reframed(std::shared_ptr<const Mapping> mapping, const Reframing& source,
                                        const Reframing& output) {
  const auto keeps = [](const Reframing& frame, Size size) {
    return frame.new_from_old == Affine2{} && frame.size == size;
  };
  if (keeps(source, mapping->source_size()) && keeps(output, mapping->output_size())) return mapping;
  return std::make_shared<ReframedMapping>(std::move(mapping), source, output);
}

}  // namespace undistort
