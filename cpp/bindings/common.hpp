// Array types, argument checks and submodule registration for all bindings.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <vector>

namespace noisecore::bindings {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Raises ValueError in Python.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
std::span<const T> as_span(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <class T>
std::span<T> as_mutable_span(Array<T>& array) {
  return {array.mutable_data(), static_cast<size_t>(array.size())};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <class T>
void require_indices(const Array<T>& indices, py::ssize_t bound, const char* message) {
  // A negative index wraps around to a size_t above `bound`.
  bool valid = true;
  for (T index : as_span(indices)) valid &= size_t(index) < size_t(bound);
  require(valid, message);
}

template <class Function>
auto without_gil(Function function) {
  py::gil_scoped_release release;
  return function();
}

// Allocates a zero-filled array and calls `fill(values)` without the GIL.
template <class Fill>
Array<double> compute_array(std::vector<py::ssize_t> shape, Fill fill) {
  Array<double> result(std::move(shape));
  const auto values = as_mutable_span(result);
  without_gil([&] {
    std::ranges::fill(values, 0);
    fill(values);
  });
  return result;
}

// An instance at namespace scope adds a submodule to _core.
struct Submodule {
  using Register = void (*)(py::module_&);

  Submodule(const char* submodule_name, Register function)
      : name(submodule_name), register_in(function) {
    get_registry().push_back(this);
  }

  static std::vector<const Submodule*>& get_registry() {
    static std::vector<const Submodule*> registry;
    return registry;
  }

  const char* name;
  Register register_in;
};

}  // namespace noisecore::bindings
