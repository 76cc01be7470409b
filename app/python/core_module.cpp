#include <algorithm>

#include "app/commands.h"
#include "app/geometry_options.h"
#include "app/python/bindings.h"
#include "pipeline/engine.h"
#include "warp/buffer_ring.h"

namespace undistort::python {
namespace {

using Path = std::filesystem::path;

std::optional<Size> size_from(std::optional<Pair> pair) {
  return pair ? std::optional(Size{pair->first, pair->second}) : std::nullopt;
}

// `options` are the command line's, so that the two never differ. Paths come apart, since they need not be text.
Settings make_settings(const std::vector<Path>& files, const std::optional<Intrinsics>& intrinsics, const Path& view,
                       const Path& map, std::vector<std::string> options) {
  RunSettings run;
  GeometrySettings& geometry = run.geometry;
  std::optional<Size> unused;
  CLI::App parser;
  app::add_lens_options(parser, geometry);
  app::add_picture_options(parser, geometry, unused);
  app::add_engine_options(parser, run.engine);
  parser.add_flag_callback("--side-by-side", [&] { geometry.stereo = Stereo::side_by_side; });
  try {
    parser.parse(std::move(options));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (files.size() > 2) throw UsageError("give one calibration file, or two for a stereo pair");
  if (!files.empty()) geometry.calibration = files.front();
  if (files.size() == 2) geometry.second_calibration = files.back();
  geometry.intrinsics = intrinsics;
  geometry.view_file = view;
  geometry.map = map;
  return {run, Corrector(geometry)};
}

void start_engine(Undistorter* self, const Settings& settings, std::optional<int> gpu) {
  const EngineSettings engine = engine_on(gpu, settings.run.engine);
  new (self) Undistorter(settings.corrector, engine, make_backend(engine));
}

bool correct(Undistorter& engine, const nb::ndarray<nb::ro>& source, const nb::ndarray<>& output, bool channels_last,
             std::uintptr_t stream) {
  const TensorView from = tensor_view(source, channels_last);
  const TensorView to = tensor_view(output, channels_last);
  const ReleasedGil released;
  return correct_tensor(engine, from, to, reinterpret_cast<void*>(stream));  // NOLINT(performance-no-int-to-ptr)
}

void write_valid_mask(Undistorter& engine, Pair size,
                      const nb::ndarray<std::uint8_t, nb::c_contig, nb::device::cpu>& mask) {
  const ReleasedGil released;
  const Frame valid = engine.valid_mask(*size_from(size));
  if (mask.size() != packed_frame_bytes(valid.view.format)) throw UsageError("an array does not have the mask's size");
  copy_frame(valid.view, packed_frame_at(mask.data(), valid.view.format));
}

// Recycled, since a new array's page faults cost more than correcting it. Never pinned: a forked child would lack it.
nb::ndarray<nb::numpy, std::uint8_t> recycled_bytes(std::size_t count) {
  static BufferRing& ring = *new BufferRing(allocate_host, std::size_t{128} << 20);
  auto* buffer = new Buffer(ring.take(count));
  const nb::capsule owner(buffer, [](void* held) noexcept { delete static_cast<Buffer*>(held); });
  return {buffer->get(), {count}, owner};
}

void raise_ours(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const char* name = dynamic_cast<const UsageError*>(&error) != nullptr ? "UsageError" : "Error";
    const nb::object type = nb::module_::import_("undistort._errors").attr(name);
    PyErr_SetObject(type.ptr(), nb::steal(PyUnicode_DecodeFSDefault(error.what())).ptr());
  }
}

void bind_core(nb::module_& module) {
  using Points = nb::ndarray<double, nb::shape<-1, 2>, nb::c_contig, nb::device::cpu>;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_ours);
  module.attr("version") = UNDISTORT_VERSION;
  module.def("recycled_bytes", recycled_bytes);
  // For a forked child, which lacks the threads that a destructor would wait for.
  module.def("abandon", [](nb::handle native) { nb::inst_set_state(native, true, false); });

  nb::class_<Intrinsics>(module, "Intrinsics")
      .def(
          "__init__",
          [](Intrinsics* self, const std::array<double, 9>& matrix, std::vector<double> distortion,
             std::optional<Pair> size) {
            new (self) Intrinsics{matrix, std::move(distortion), size_from(size)};
          },
          nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<Settings>(module, "Settings")
      .def(nb::new_(&make_settings), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("calibrated_size", [](const Settings& self) {
        const std::optional<Size> size = self.corrector.natural_size();
        return size ? std::optional(pair_of(*size)) : std::nullopt;
      });
  nb::class_<Undistorter>(module, "Engine")
      .def("__init__", start_engine, nb::arg(), nb::arg().none(), WithoutGil())
      .def("write_valid_mask", write_valid_mask, nb::arg(), nb::arg().noconvert())
      .def("correct", correct, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg())
      .def(
          "output_size", [](Undistorter& self, Pair size) { return pair_of(self.output_size(*size_from(size))); },
          WithoutGil())
      .def(
          "camera_matrix", [](Undistorter& self, Pair size) { return self.camera_matrix(*size_from(size)); },
          WithoutGil())
      .def(
          "move_points",
          [](Undistorter& self, const Points& points, bool to_source, std::optional<Pair> size) {
            const std::span moving(reinterpret_cast<Point*>(points.data()), points.shape(0));
            const ReleasedGil released;
            to_source ? self.to_source(moving, size_from(size)) : self.to_output(moving, size_from(size));
          },
          nb::arg().noconvert(), nb::arg(), nb::arg().none());
}

}  // namespace
}  // namespace undistort::python

NB_MODULE(_core, module) { undistort::python::bind_core(module); }
