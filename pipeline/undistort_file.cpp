#include "pipeline/undistort_file.h"

#include <deque>
#include <iostream>
#include <mutex>

#include "config/log.h"
#include "pipeline/batch_loan.h"
#include "pipeline/display/preview.h"
#include "pipeline/encode/encoder_setup.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/other_track.h"
#include "pipeline/run_together.h"
#include "pipeline/stages.h"
#include "pipeline/still_file.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

void check_settings(const FileSettings& settings) {
  check_selection(settings.selection);
  if (settings.routes.empty() || settings.routes.size() > 2) throw UsageError("give one input, or a stereo pair");

  OutputClaims claims;
  claims.claim(settings.stats);
  for (const FileRoute& route : settings.routes) {
    if (route.input.empty() || route.output.empty()) throw UsageError("an input or output has an empty name");
    claims.claim(route.output);
    claims.claim(route.mask);
  }
}

// One input's way to its output. Members are in the order in which they depend on each other.
struct Route {
  const FileRoute& files;
  FileSettings settings;  // With the filter that suits this input.
  std::optional<Corrector> corrector;
  std::optional<BackendStart> backend;
  std::shared_ptr<Undistorter> engine;
  FrameRing ring;
  std::unique_ptr<Source> source;
  std::vector<Picture> opening;  // Up to the first frame.
  Correction correction;
  std::deque<OtherTrack> other_tracks;
  std::optional<ContentJudge> judge;
  std::unique_ptr<Sink> sink;
  std::vector<OutputFile> companions;  // Camera files and the mask.
  std::int64_t frames = 0;

  Route(const FileRoute& route, FileSettings given) : files(route), settings(std::move(given)) {}
  const AVFrame& first_frame() const { return *opening.back().frame; }
};

void start_engine(Route& route, const EngineSettings& settings, const BatchLoan* batch) {
  const FrameShape first = route.source->info().shape_of(route.first_frame());
  if (batch != nullptr) {
    route.engine = batch->engine_for(first);
  } else {
    route.engine = std::make_shared<Undistorter>(*route.corrector, settings, route.backend->take());
    route.ring.attach(route.engine->backend());
    route.engine->hold_view(first);
  }
  route.correction = route.engine->correction(first.size);
}

void open_companions(Route& route, const OutputRules& rules) {
  if (is_file_output(route.files.output)) {
    for (const CameraFile& camera : route.correction.camera_files) {
      route.companions.emplace_back(route.files.output.string() + camera.suffix, rules).write(camera.text);
    }
    const std::string older_camera = route.files.output.string() + ".camera.yaml";
    if (route.correction.camera_files.empty() && std::filesystem::exists(older_camera)) {
      logger().warn("{}: is from an earlier run, and does not describe this output", older_camera);
    }
  }
  if (!route.files.mask.empty()) {
    const Frame mask = route.engine->valid_mask(size_of(route.first_frame()));
    route.companions.emplace_back(route.files.mask, rules).write(encode_still(route.files.mask, mask.view));
  }
}

class FileRun {
 public:
  FileRun(const FileSettings& settings, const RunControl& control) : settings_(settings), control_(control) {}

  FileReport run() {
    if (settings_.display) open_preview();
    prepare();
    startup_seconds_ = steady_seconds() - start_;
    if (control_.on_progress) control_.on_progress(progress_);
    std::vector<Stages> stages;
    for (Route& route : routes_) {
      stages.push_back({*route.source, std::move(route.opening), *route.engine, route.ring, *route.sink,
                        route.correction.output_size(), *route.judge, interrupt_.get_token(),
                        std::bind_front(&FileRun::count_frame, this, &route)});
    }
    if (preview_) show_in_preview(routes_.front(), stages.front());
    const StagesOutcome outcome = run_keeping_finished(stages);
    recorder_.add_flush(outcome.flush_ms);
    return conclude(outcome.interrupted);
  }

 private:
  // One of a pair may be complete when the other fails.
  StagesOutcome run_keeping_finished(std::vector<Stages>& stages) {
    try {
      return run_stages(stages, abort_);
    } catch (const std::exception& failure) {
      const auto finished = std::ranges::find(stages, true, &Stages::is_finished);
      const std::filesystem::path kept = finished != stages.end() ? finished->sink.keep_partial() : "";
      if (kept.empty()) throw;
      throw Error(fmt::format("{}; the pair's other output was finished, and is in {}", failure.what(), kept.string()));
    }
  }

  OutputRules prepare_in_batch(const BatchLoan& batch) {
    Route& route = routes_.emplace_back(settings_.routes.at(0), settings_);
    route.backend.emplace(batch.backend, batch.jpeg_models);
    route.ring.share(batch.backend);
    return OutputRules::staged_at(batch.working_path);
  }

  OutputRules prepare_alone() {
    const EngineSettings engine = engine_settings(settings_);
    std::vector<std::filesystem::path> inputs = settings_.other_inputs;
    for (const FileRoute& files : settings_.routes) {
      GeometrySettings geometry = settings_.geometry;
      if (settings_.routes.size() == 2) geometry.stereo = routes_.empty() ? Stereo::left : Stereo::right;
      std::ranges::move(routes_.emplace_back(files, settings_).corrector.emplace(geometry).input_files(),
                        std::back_inserter(inputs));
      std::ranges::move(source_files(files.input), std::back_inserter(inputs));
    }
    OutputRules rules(settings_.overwrite, inputs);
    for (const Route& route : routes_) {
      if (is_file_output(route.files.output)) rules.check(route.files.output);
    }
    if (!settings_.stats.empty() && !is_standard_stream(settings_.stats)) stats_file_.emplace(settings_.stats, rules);
    for (Route& route : routes_) {
      // A GPU takes as long to start as an input to open.
      route.backend.emplace(control_.backend ? control_.backend : make_backend, engine);
      if (is_nvenc(settings_.encode.codec)) route.backend->expect(std::numeric_limits<double>::infinity());
    }
    return rules;
  }

  void open_input(Route& route) {
    Sampling& sampling = route.settings.engine.sampling;
    // The content decides how stills are decoded, so they are judged first. A batch has judged its own.
    const Sampling wanted =
        route.corrector ? sampling_for_stills(route.files.input, sampling, *route.corrector) : sampling;
    sampling.interpolation = wanted.filter();
    route.source = open_source({route.files.input, route.settings, route.ring, *route.backend,
                                is_fast_sink(route.files.output, settings_.encode), unblock_.get_token()});
    route.opening = read_first_frame(*route.source, settings_.selection);
    start_engine(route, settings_.engine, control_.batch);
    route.judge.emplace(wanted, route.engine->corrector(), route.source->info().name);
    sampling.interpolation = route.judge->filter_for(route.first_frame());
  }

  void prepare() {
    const OutputRules rules = control_.batch != nullptr ? prepare_in_batch(*control_.batch) : prepare_alone();
    // Side by side, since one program may be feeding a pair through two pipes.
    std::vector<std::function<void()>> openings;
    for (Route& route : routes_) openings.emplace_back([&] { open_input(route); });
    run_together(openings, abort_);
    for (Route& route : routes_) {
      route.sink = open_sink({.path = route.files.output,
                              .settings = route.settings,
                              .rules = rules,
                              .source = route.source->info(),
                              .first = route.first_frame(),
                              .output_size = route.correction.output_size(),
                              .pixel_aspect = output_pixel_aspect(route.source->info().pixel_aspect, route.correction,
                                                                  settings_.geometry.inverse),
                              .focal_ratio = route.correction.focal_ratio,
                              .gpu = route.engine->backend().gpu(),
                              .stop = unblock_.get_token(),
                              .is_one_of_many = control_.batch != nullptr,
                              .open_other_track = std::bind_front(&FileRun::open_other_track, this, &route)});
      if (control_.batch == nullptr) open_companions(route, rules);
      progress_.expected_frames += route.source->info().expected_frames;
    }
  }

  OtherTrack& open_other_track(Route* route, const AVStream& stream) {
    if (settings_.track) throw UsageError("--track chooses another");
    if (!std::filesystem::is_regular_file(route->files.input) || is_standard_stream(route->files.input)) {
      throw UsageError("a pipe can be read for only one track");
    }
    return route->other_tracks.emplace_back(route->files.input, stream.index, settings_, *route->engine, route->ring,
                                            unblock_.get_token());
  }

  // Of a pair, it shows the left.
  void open_preview() {
    GeometrySettings geometry = settings_.geometry;
    if (settings_.routes.size() == 2) geometry.stereo = Stereo::left;
    preview_.emplace(settings_.routes.front().input, geometry, request_interrupt_);
  }

  void show_in_preview(Route& route, Stages& stages) {
    preview_->set_optics(std::make_shared<Optics>(route.engine->corrector(), route.settings.engine,
                                                  route.engine->backend(), route.ring,
                                                  route.source->info().shape_of(*stages.opening.back().frame)));
    stages.on_source = std::bind_front(&Preview::offer, &*preview_);
  }

  void count_frame(Route* route, const StageMilliseconds& costs, double latency_ms) {
    const std::lock_guard lock(counting_);
    recorder_.add_frame(costs, latency_ms);
    ++route->frames;
    ++progress_.frames;
    if (control_.on_progress) control_.on_progress(progress_);
  }

  FileReport conclude(bool interrupted) {
    FileReport report{.stats = recorder_.summary(), .interrupted = interrupted};
    report.stats.backend = routes_.front().engine->backend().name();
    report.stats.decoder = routes_.front().source->info().decoder;
    report.stats.encoder = routes_.front().sink->encoder_name();
    report.stats.seconds = steady_seconds() - start_;
    report.stats.startup_seconds = startup_seconds_;
    for (const Route& route : routes_) {
      if (const Gpu* gpu = route.engine->backend().gpu()) {
        report.stats.uploaded_bytes += gpu->traffic.uploaded;
        report.stats.downloaded_bytes += gpu->traffic.downloaded;
      }
    }
    if (interrupted) {
      for (Route& route : routes_) {
        const std::filesystem::path part = route.sink->keep_partial();
        if (!part.empty()) report.partial_outputs.push_back(part);
      }
      return report;
    }

    for (const Route& route : routes_) {
      // A batch would take the part for finished, and never read the input again.
      const std::string& read_failure = route.source->damage().read_failure();
      if (control_.batch != nullptr && !read_failure.empty()) throw Error(read_failure);
      report.stats.dropped += route.source->lost_frames();
      std::ranges::move(route.source->damage().lines(route.source->info().name), std::back_inserter(report.damage));
      for (const OtherTrack& track : route.other_tracks) {
        std::ranges::move(track.source().damage().lines(route.source->info().name), std::back_inserter(report.damage));
      }
      std::ranges::move(route.source->info().omissions->lines(), std::back_inserter(report.omissions));
    }
    if (routes_.front().frames != routes_.back().frames) {
      logger().warn("the left input has {} frames and the right one {}, so they may not be in step",
                    routes_.front().frames, routes_.back().frames);
    }
    // Whoever sees an output finds its companions.
    std::vector<FinishedOutput> finished;
    for (Route& route : routes_)
      std::ranges::transform(route.companions, std::back_inserter(finished), finished_output);
    for (Route& route : routes_) {
      const bool takes_name = control_.batch == nullptr && is_file_output(route.files.output);
      finished.push_back({takes_name ? route.files.output : "", [&route] { route.sink->commit(); }});
    }
    if (stats_file_) {
      finished.push_back({stats_file_->path(), [&] {
                            stats_file_->write(stats_json(report.stats));
                            stats_file_->commit();
                          }});
    }
    commit_outputs(finished);
    if (is_standard_stream(settings_.stats)) std::cout << stats_json(report.stats);
    return report;
  }

  const FileSettings& settings_;
  const RunControl& control_;
  const double start_ = steady_seconds();
  double startup_seconds_ = 0;

  // A failure and an interruption both end any wait on a pipe.
  std::stop_source abort_;
  std::stop_source interrupt_;
  std::stop_source unblock_;
  const std::function<void()> request_unblock_ = [this] { unblock_.request_stop(); };
  const std::stop_callback<std::function<void()>> on_abort_{abort_.get_token(), request_unblock_};
  const std::stop_callback<std::function<void()>> on_interrupt_{interrupt_.get_token(), request_unblock_};
  const std::function<void()> request_interrupt_ = [this] { interrupt_.request_stop(); };
  const std::stop_callback<std::function<void()>> on_request_{control_.interrupt, request_interrupt_};

  std::deque<Route> routes_;
  std::optional<Preview> preview_;
  std::optional<OutputFile> stats_file_;
  std::mutex counting_;
  StatsRecorder recorder_;
  Progress progress_;
};

}  // namespace

FileReport undistort_file(const FileSettings& settings, const RunControl& control) {
  capture_ffmpeg_log();
  if (control.batch == nullptr) check_settings(settings);
  return FileRun(settings, control).run();
}

}  // namespace undistort
