#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "config/corrector.h"
#include "pipeline/run_settings.h"
#include "pipeline/tensor.h"

// What the package's two native modules share.

namespace undistort::python {

namespace nb = nanobind;

using Pair = std::pair<int, int>;

// Python ends a daemon thread that asks for the GIL during shutdown, by an unwinding that would abort the process here.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};
using WithoutGil = nb::call_guard<ReleasedGil>;

struct Settings {
  RunSettings run;
  Corrector corrector;
};

// -1 is the CPU. None is for host memory, which goes to a GPU only on request: each of a data loader's workers would
// start one, and gain little.
inline EngineSettings engine_on(std::optional<int> gpu, EngineSettings engine) {
  if (gpu) engine.gpu = *gpu;
  if (gpu == -1 || (engine.gpu < 0 && engine.backend == BackendChoice::automatic)) engine.backend = BackendChoice::cpu;
  return engine;
}

inline Pair pair_of(Size size) { return {size.width, size.height}; }

inline Memory memory_of(int device_type) {
  using namespace nb::device;
  if (device_type == cuda::value || device_type == cuda_managed::value) return Memory::device;
  if (device_type == cpu::value || device_type == cuda_host::value) return Memory::host;
  throw nb::type_error("images must be on the CPU or on a CUDA GPU");
}

// Of 2 to 4 axes, the last three of which are channels, rows and columns, or rows, columns and channels.
template <class Array>
TensorView tensor_view(const Array& array, bool channels_last) {
  const nb::dlpack::dtype dtype = array.dtype();
  const bool is_float = dtype == nb::dtype<float>();
  if (!is_float && dtype != nb::dtype<std::uint8_t>() && dtype != nb::dtype<std::uint16_t>()) {
    throw nb::type_error("images must be of uint8, uint16 or float32");
  }
  TensorView view{.data = static_cast<std::uint8_t*>(const_cast<void*>(array.data())),
                  .type = is_float          ? SampleType::f32
                          : dtype.bits == 8 ? SampleType::u8
                                            : SampleType::u16,
                  .memory = memory_of(array.device_type())};
  std::array axes{&view.column, &view.row, &view.channel, &view.image};
  if (channels_last) axes = {&view.channel, &view.column, &view.row, &view.image};
  for (std::size_t i = 0; i < array.ndim(); ++i) {
    const std::size_t index = array.ndim() - 1 - i;
    *axes.at(i) = {static_cast<std::int64_t>(array.shape(index)), array.stride(index) * sample_bytes(view.type)};
  }
  return view;
}

}  // namespace undistort::python
