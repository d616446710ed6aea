#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// A row of the table is a contest: guardiv and its peers take turns at the same work, so that a
// noisy machine slows them alike.

namespace bench {

using work = std::function<void()>;

struct peer {
  std::string name;
  work run;
};

/// The least that any code must do, from which the machine's limit follows.
struct effort {
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  /// Of floats. One of doubles counts as the divider takes it.
  std::int64_t divisions = 0;
};

struct entry {
  work ours;
  std::vector<peer> peers = {};
  effort needed = {};
  /// The largest error, in ulp, of whoever ran last.
  std::function<double()> error = nullptr;
  /// The same work as peers.py takes it.
  std::string python = {};
};

/// Times the contestants, and reports the fastest peer's time over ours.
void race(benchmark::State& state, const entry& e);

struct size {
  std::int64_t rows;
  std::int64_t columns;

  [[nodiscard]] std::int64_t count() const { return rows * columns; }
};

// For the first cache, the second, and main memory; and extents that fill no register.
inline constexpr size tiny{16, 128};
inline constexpr size small{128, 256};
inline constexpr size large{4096, 8192};
inline constexpr size odd{150, 211};

using contest = std::function<void(benchmark::State&, size)>;

/// What the rows of a subject compare. The headline is over all that are `like_with_like`.
enum class comparison { like_with_like, unlike };

/// A group of rows in the table.
struct subject {
  const char* title;
  comparison compares = comparison::like_with_like;

  /// Adds a row for each size.
  subject add(const std::string& name, const contest& run, const std::vector<size>& sizes) const;
};

/// Peers that are slower than the one in another row, and guardiv at another size.
inline constexpr subject other_comparisons{"Other comparisons", comparison::unlike};

/// Stops the compiler from dropping the work that made a value.
template <class T>
void keep(T value) {
  benchmark::DoNotOptimize(value);
}

}  // namespace bench
