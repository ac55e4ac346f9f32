#include "bindings/common.hpp"

PYBIND11_MODULE(_core, module) {
  for (const auto* entry : noisecore::bindings::Submodule::get_registry()) {
    auto submodule = module.def_submodule(entry->name);
    entry->register_in(submodule);
  }
}
