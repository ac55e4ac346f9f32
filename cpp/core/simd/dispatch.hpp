// Run-time dispatch on the instruction set.
//
// A *.simd.cpp file is compiled once per instruction set and exports one table of function
// pointers. Everything else in it has internal linkage and works on raw pointers: the linker could
// resolve a call from baseline code to an inline standard library function compiled there.
#pragma once

namespace noisecore {

// On ARM the baseline is NEON.
enum class Isa { baseline, avx2, avx512 };

Isa detect_best_isa();
Isa get_active_isa();
// Throws std::invalid_argument if this CPU cannot run `isa`.
void set_active_isa(Isa isa);
const char* get_isa_name(Isa isa);

}  // namespace noisecore

// Declares `const Table& name()`, which returns the active instruction set's table. The kernel
// source defines it as `const Table noisecore::NOISECORE_ISA::name_table`.
#if defined(__x86_64__)
#define NOISECORE_DISPATCH(Table, name)                                    \
  namespace baseline {                                                     \
  extern const Table name##_table;                                         \
  }                                                                        \
  namespace avx2 {                                                         \
  extern const Table name##_table;                                         \
  }                                                                        \
  namespace avx512 {                                                       \
  extern const Table name##_table;                                         \
  }                                                                        \
  inline const Table& name() {                                             \
    const Isa isa = get_active_isa();                                      \
    if (isa == Isa::avx512) return avx512::name##_table;                   \
    return isa == Isa::avx2 ? avx2::name##_table : baseline::name##_table; \
  }
#else
#define NOISECORE_DISPATCH(Table, name) \
  namespace baseline {                  \
  extern const Table name##_table;      \
  }                                     \
  inline const Table& name() { return baseline::name##_table; }
#endif
