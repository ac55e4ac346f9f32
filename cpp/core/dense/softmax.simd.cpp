#include "core/dense/softmax.hpp"

#include "core/simd/exponential.hpp"

namespace noisecore::NOISECORE_ISA {
namespace {

constexpr size_t kWidth = kLanes<double>;
constexpr double kLog2OfE = 1.44269504088896340736, kMinExponent = -700;

// One lane per row. The lanes from `count` on are neither read nor written.
[[gnu::always_inline]] inline void normalize_rows(const double* logits, size_t n_classes,
                                                  size_t stride, size_t count, double* out) {
  const auto load_lanes = [=](const double* source, size_t label) {
    F64 value{};
    __builtin_memcpy(&value, source + label * stride, count * sizeof(double));
    return value;
  };
  const auto store_lanes = [=](size_t label, F64 value) {
    __builtin_memcpy(out + label * stride, &value, count * sizeof(double));
  };
  F64 max_logit = load_lanes(logits, 0), total{};
  for (size_t label = 1; label < n_classes; ++label)
    max_logit = max(max_logit, load_lanes(logits, label));
  for (size_t label = 0; label < n_classes; ++label) {
    const F64 shifted = load_lanes(logits, label) - max_logit;
    const F64 exponential =
        shifted > kMinExponent ? exp2(max(shifted, splat(kMinExponent)) * kLog2OfE) : F64{};
    total += exponential;
    store_lanes(label, exponential);
  }
  for (size_t label = 0; label < n_classes; ++label)
    store_lanes(label, load_lanes(out, label) / total);
}

void softmax(const double* logits, size_t n_classes, size_t n_rows, double* out) {
  size_t row = 0;
  for (; row + kWidth <= n_rows; row += kWidth) {
    normalize_rows(logits + row, n_classes, n_rows, kWidth, out + row);
  }
  for (; row < n_rows; ++row) normalize_rows(logits + row, n_classes, n_rows, 1, out + row);
}

}  // namespace

extern const SoftmaxKernels softmax_kernels_table = {softmax};

}  // namespace noisecore::NOISECORE_ISA
