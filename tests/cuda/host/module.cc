// What tallymark._core.cuda is in a build with CUDA, over the host launcher; and what mock arrays
// need of a runtime.
#include <cuda_runtime.h>
#include <nanobind/nanobind.h>

#include <bit>
#include <cstdint>
#include <utility>

#include "bindings.h"

namespace {

namespace nb = nanobind;

// Where work has gone since the last call.
nb::dict take_usage() {
  stand_in::State& state = stand_in::state();
  nb::set devices;
  for (const int device : std::exchange(state.devices_used, {})) devices.add(device);
  nb::set streams;
  for (cudaStream_t stream : std::exchange(state.streams_used, {}))
    streams.add(std::bit_cast<std::uintptr_t>(stream));
  nb::dict usage;
  usage["devices"] = devices;
  usage["streams"] = streams;
  usage["pool_allocations"] = std::exchange(state.pool_allocations, 0);
  usage["waits"] = std::exchange(state.waits, 0);
  return usage;
}

}  // namespace

NB_MODULE(cuda_on_host_module, module) {
  stand_in::state().takes_host_memory = true;
  tallymark::python::bind_cuda(module);
  module.def("take_usage", take_usage);
  module.def("set_device", [](int device) { cudaSetDevice(device); });
  module.def("get_device", [] {
    int device = 0;
    cudaGetDevice(&device);
    return device;
  });
  module.def("new_stream", [] {
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return std::bit_cast<std::uintptr_t>(stream);
  });
  module.def("begin_capture", [](std::uintptr_t stream) {
    cudaStreamBeginCapture(std::bit_cast<cudaStream_t>(stream), cudaStreamCaptureModeGlobal);
  });
  module.def("end_capture_and_launch", [](std::uintptr_t handle) {
    auto* stream = std::bit_cast<cudaStream_t>(handle);
    cudaGraph_t graph = nullptr;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphLaunch(graph, stream);
    cudaGraphDestroy(graph);
  });
}
