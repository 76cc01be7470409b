#include "app/python/bindings.h"
#include "pipeline/frame_reader.h"

namespace undistort::python {
namespace {

void open_reader(FrameReader* self, const std::filesystem::path& input, const Settings& settings,
                 std::optional<int> gpu, double start, std::optional<double> duration, int every, std::string rate,
                 DecoderChoice decoder, std::optional<int> track, std::optional<ColorMatrix> matrix) {
  RunSettings run = settings.run;
  run.rate = std::move(rate);
  run.decoder = decoder;
  run.track = track;
  run.matrix = matrix;
  run.engine = engine_on(gpu, engine_settings(run));
  new (self) FrameReader(input, run, {start, duration, every});
}

// The array is contiguous, and of the reader's size in this layout.
void read_into(FrameReader& reader, const nb::ndarray<nb::c_contig>& array, const std::string& layout,
               std::uintptr_t stream) {
  const FrameView output = image_view(array.data(), reader.output_size(), layout, 0, memory_of(array.device_type()));
  if (array.nbytes() != packed_frame_bytes(output.format)) throw UsageError("an array does not have a frame's size");
  const ReleasedGil released;
  if (output.memory == Memory::host) return reader.read(output);
  reader.enqueue(output, reinterpret_cast<void*>(stream));  // NOLINT(performance-no-int-to-ptr)
}

void bind_video(nb::module_& module) {
  nb::enum_<DecoderChoice>(module, "Decoder")
      .value("auto", DecoderChoice::automatic)
      .value("hardware", DecoderChoice::hardware)
      .value("software", DecoderChoice::software);
  nb::enum_<ColorMatrix>(module, "Matrix")
      .value("bt601", ColorMatrix::bt601)
      .value("bt709", ColorMatrix::bt709)
      .value("bt2020", ColorMatrix::bt2020);
  nb::class_<FrameReader>(module, "Reader")
      .def("__init__", open_reader, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), WithoutGil())
      .def("output_size", [](const FrameReader& self) { return pair_of(self.output_size()); })
      .def("camera_matrix", &FrameReader::camera_matrix)
      .def("is_mirrored", &FrameReader::is_mirrored)
      .def("quarter_turns", &FrameReader::quarter_turns)
      .def("frame_rate", &FrameReader::frame_rate)
      .def("decoder", &FrameReader::decoder)
      .def("next", &FrameReader::next, WithoutGil())
      .def("read_into", read_into, nb::arg().noconvert(), nb::arg(), nb::arg())
      .def("check_damage", [](const FrameReader& self) {
        if (const std::vector<std::string> lines = self.damage(); !lines.empty()) throw Error(lines.front());
      });
}

}  // namespace
}  // namespace undistort::python

NB_MODULE(_video, module) { undistort::python::bind_video(module); }
