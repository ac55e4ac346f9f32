#include "core/simd/dispatch.hpp"

#include <atomic>
#include <stdexcept>
#include <string>

namespace noisecore {
namespace {

std::atomic<Isa> active{detect_best_isa()};

}  // namespace

Isa detect_best_isa() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))) {
    return Isa::baseline;
  }
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa get_active_isa() { return active.load(std::memory_order_relaxed); }

void set_active_isa(Isa isa) {
  if (isa > detect_best_isa()) {
    throw std::invalid_argument(std::string("this CPU does not support ") + get_isa_name(isa));
  }
  active = isa;
}

const char* get_isa_name(Isa isa) {
  if (isa == Isa::avx512) return "avx512";
  if (isa == Isa::avx2) return "avx2";
#if defined(__aarch64__)
  return "neon";
#else
  return "baseline";
#endif
}

}  // namespace noisecore
