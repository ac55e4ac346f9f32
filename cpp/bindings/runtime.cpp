#include "bindings/common.hpp"
#include "core/interrupt.hpp"
#include "core/simd/traits.hpp"

namespace noisecore::bindings {
namespace {

py::list list_instruction_sets() {
  py::list names;
  for (Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (isa <= detect_best_isa()) names.append(get_isa_name(isa));
  }
  return names;
}

// Running Python code also delivers a pending Ctrl-C to the main thread.
void raise_if_cancelled() {
  py::gil_scoped_acquire gil;
  py::module_::import("noisecore.parallel").attr("raise_if_cancelled")();
}

void register_runtime(py::module_& module) {
  set_interrupt_hook(raise_if_cancelled);
  module.def("list_instruction_sets", list_instruction_sets);
  module.def("get_instruction_set", [] { return get_isa_name(get_active_isa()); });
  module.def("get_vector_bits", [] { return 8 * simd_traits().vector_bytes; });
  module.def("set_instruction_set", [](unsigned position) {
    require(position <= static_cast<unsigned>(Isa::avx512),
            "position must index baseline, avx2 or avx512");
    set_active_isa(static_cast<Isa>(position));
  });
}

const Submodule submodule("runtime", register_runtime);

}  // namespace
}  // namespace noisecore::bindings
