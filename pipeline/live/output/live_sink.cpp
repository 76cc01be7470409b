#include "pipeline/live/output/live_sink.h"

#include "pipeline/encode/sink.h"
#include "pipeline/live/output/recording_sink.h"
#include "pipeline/live/output/stream_sink.h"
#include "pipeline/live/v4l2/loopback_sink.h"

namespace undistort {
namespace {

// Its frames come back to the host like any others, so that its delay is that of a real output.
class DiscardingSink : public LiveSink {
 public:
  explicit DiscardingSink(const LiveSettings& settings)
      : requested_(requested_format(settings.encode)), interpolation_(settings.engine.sampling.filter()) {}

  Traits traits() const override { return {}; }
  void prepare(const Shot& first) override {
    const AVFrame& source = *first.source;
    format_ =
        picture_format(source, requested_ != AV_PIX_FMT_NONE ? requested_ : format_to_keep(source, interpolation_),
                       ColorRules::tagged);
  }
  void write(const Shot& /*shot*/, Picture /*picture*/) override {}

 private:
  AVPixelFormat requested_;
  Interpolation interpolation_;
};

}  // namespace

std::unique_ptr<LiveSink> make_live_sink(const OutputSetup& setup) {
  if (is_null_output(setup.address.name())) return std::make_unique<DiscardingSink>(setup.settings);
  switch (setup.address.kind()) {
    case Address::Kind::file:
      return std::make_unique<RecordingSink>(setup);
    case Address::Kind::video_device:
      return std::make_unique<LoopbackSink>(setup);
    default:
      return std::make_unique<StreamSink>(setup);
  }
}

}  // namespace undistort
