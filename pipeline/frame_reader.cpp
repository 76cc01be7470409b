#include "pipeline/frame_reader.h"

#include <deque>

#include "pipeline/capture/source.h"
#include "pipeline/content/content_judge.h"
#include "pipeline/encode/picture_format.h"
#include "pipeline/engine.h"
#include "pipeline/ffmpeg/convert.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "warp/gpu.h"

namespace undistort {

// Members are in the order in which they depend on each other.
struct FrameReader::State {
  struct InUse {
    FramePtr frame;
    std::unique_ptr<Job> until;
  };

  State(std::filesystem::path path, const RunSettings& run, const Selection& selection)
      : input(std::move(path)),
        settings{run, {}, selection},
        corrector(run.geometry),
        backend(make_backend, engine_settings(run)) {
    Sampling& sampling = settings.engine.sampling;
    sampling = sampling_for_stills(input, sampling, corrector);
    judge.emplace(sampling, corrector, input);
    sampling.interpolation = sampling.filter();
    source = open_source({input, settings, ring, backend, false, {}});
    first = std::move(read_first_frame(*source, selection).back().frame);
    engine.emplace(corrector, settings.engine, backend.take());
    ring.attach(engine->backend());
    engine->hold_view(source->info().shape_of(*first));
    correction = engine->correction(size_of(*first));
  }

  FrameView view_for(const FrameView& output) {
    if (!current) throw UsageError("there is no frame to read; call next() first");
    const bool is_rgb = output.format.layout != nullptr && output.format.layout->model == ColorModel::rgb;
    if (const std::string doubt = is_rgb ? matrix_doubt(*current) : ""; !doubt.empty()) {
      source->info().omissions->add(source->info().name.string() + ": " + doubt + "; if it is, set `matrix` to bt709");
    }
    return view_of(*current);
  }

  const std::filesystem::path input;
  FileSettings settings;
  const Corrector corrector;
  std::optional<ContentJudge> judge;
  BackendStart backend;
  std::optional<Undistorter> engine;
  FrameRing ring;
  FormatConverter converter{ring};
  std::unique_ptr<Source> source;
  Correction correction;
  FramePtr first;
  FramePtr current;
  Interpolation filter = Interpolation::automatic;  // For that frame.
  std::deque<InUse> enqueued;
};

FrameReader::FrameReader(const std::filesystem::path& input, const RunSettings& settings, const Selection& selection) {
  capture_ffmpeg_log();
  check_selection(selection);
  state_ = std::make_unique<State>(input, settings, selection);
}

FrameReader::~FrameReader() = default;

Size FrameReader::output_size() const { return state_->correction.output_size(); }
std::optional<std::array<double, 9>> FrameReader::camera_matrix() const { return state_->correction.camera_matrix; }
int FrameReader::quarter_turns() const { return state_->source->info().orientation.quarter_turns; }
bool FrameReader::is_mirrored() const { return state_->source->info().orientation.mirrored; }
double FrameReader::frame_rate() const { return av_q2d(state_->source->info().frame_rate); }
std::string FrameReader::decoder() const { return std::string(state_->source->info().decoder); }

std::optional<double> FrameReader::next() {
  State& state = *state_;
  state.current = std::move(state.first);
  while (!state.current) {
    std::optional<Picture> picture = state.source->read();
    if (!picture) return std::nullopt;
    state.current = std::move(picture->frame);
  }
  state.filter = state.judge->filter_for(*state.current);
  state.current = state.converter.to_working_format(std::move(state.current));
  const SourceInfo& info = state.source->info();
  return state.current->pts * av_q2d(info.time_base) + info.window.shift * 1e-6;
}

void FrameReader::read(const FrameView& output) {
  state_->engine->submit(state_->view_for(output), output, state_->filter, Timing::off)->wait();
}

void FrameReader::enqueue(const FrameView& output, void* stream) {
  constexpr std::size_t most_enqueued = 8;
  const FrameView source = state_->view_for(output);
  Gpu* gpu = state_->engine->backend().gpu();
  if (gpu != nullptr && source.memory == Memory::host) {
    gpu->mark(stream)->wait();
    return read(output);
  }
  state_->engine->enqueue(source, output, stream);
  // The decoder must not get the frame back while the stream may still read it.
  state_->enqueued.push_back({clone_frame(*state_->current), gpu->mark(stream)});
  if (state_->enqueued.size() > most_enqueued) state_->enqueued.pop_front();
}

std::vector<std::string> FrameReader::damage() const {
  return state_->source->damage().lines(state_->source->info().name);
}

}  // namespace undistort
