// A vector whose data starts on a cache line, so that no vector load straddles two.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

namespace noisecore {

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr size_t kAlignment = 64;

  CacheLineAllocator() = default;
  template <class Other>
  CacheLineAllocator(const CacheLineAllocator<Other>&) {}

#ifdef __SANITIZE_ADDRESS__
  // No padding, so that AddressSanitizer detects every overrun.
  T* allocate(size_t count) {
    return static_cast<T*>(operator new(count * sizeof(T), std::align_val_t{kAlignment}));
  }
  void deallocate(T* data, size_t) { operator delete(data, std::align_val_t{kAlignment}); }
#else
  // glibc cannot reuse a freed aligned chunk for an aligned request of the same size (its bug
  // 14581), so with the aligned operator new, per-block scratch memory can grow the heap without
  // bound.
  T* allocate(size_t count) {
    auto* raw = static_cast<uint8_t*>(operator new(count * sizeof(T) + kAlignment));
    const size_t padding = kAlignment - reinterpret_cast<uintptr_t>(raw) % kAlignment;
    raw[padding - 1] = uint8_t(padding);
    return reinterpret_cast<T*>(raw + padding);
  }
  void deallocate(T* data, size_t) {
    auto* aligned = reinterpret_cast<uint8_t*>(data);
    operator delete(aligned - aligned[-1]);
  }
#endif
  bool operator==(const CacheLineAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace noisecore
