// Prints the number of simple vector operations per second on one core. Compile it with
// -march=native and -DBYTES=<vector width>.
#include <algorithm>
#include <chrono>
#include <cstdio>

typedef int Vector __attribute__((vector_size(BYTES)));

constexpr long kRounds = 20'000'000;

// The empty statement keeps the compiler from folding the loop.
inline Vector advance(Vector chain, Vector step) {
  chain += step;
#if defined(__x86_64__)
  asm volatile("" : "+v"(chain));
#else
  asm volatile("" : "+w"(chain));
#endif
  return chain;
}

// Separate arguments stay in registers, where an array would not.
template <class... Chains>
double measure_operations_per_second(Vector step, Chains... chains) {
  const auto start = std::chrono::steady_clock::now();
  for (long round = 0; round < kRounds; ++round) ((chains = advance(chains, step)), ...);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  return kRounds * sizeof...(chains) / seconds.count();
}

int main() {
  const Vector v = advance(Vector{}, Vector{} + 1);
  double best = 0;
  for (int attempt = 0; attempt < 5; ++attempt) {
    best = std::max(best, measure_operations_per_second(v, v, v, v, v, v, v, v, v, v, v, v, v));
  }
  std::printf("%.0f\n", best);
}
