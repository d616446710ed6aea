#pragma once

// What the cases of the GPU's benchmark share.

#include <guardiv/gpu.hpp>

#include <functional>

namespace bench {

using work = std::function<void()>;

/// Far more than any cache holds.
inline constexpr std::int64_t most_bytes = 1 << 30;

inline constexpr gd::on_gpu gpu{};

void check(cudaError_t status);

/// One of three arrays of `most_bytes`.
void* array(int number);

/// What a row of the table is about.
struct problem {
  const char* type;
  gd::dims shape;
  gd::dims along;
  std::int64_t bytes;

  /// Prints a row. `moved` is how many times the work must read or write so many `bytes`.
  void run(const char* name, double moved, const work& ours, const work& cub = nullptr) const;
};

template <class T>
inline constexpr const char* type_name = std::same_as<T, float>          ? "float32"
                                         : std::same_as<T, double>       ? "float64"
                                         : std::same_as<T, gd::bfloat16> ? "bfloat16"
                                                                         : "uint8";

/// Numbers from -2 to 2, or any bytes.
template <class T>
__global__ void scramble(T* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, bits = i * 2654435761U >> 8;
  if constexpr (sizeof(T) == 1) x[i] = static_cast<T>(bits >> 16);
  if constexpr (sizeof(T) != 1) x[i] = T(static_cast<float>(bits) * 0x1p-22F - 2);
}

/// Two inputs and an output of one shape.
template <class T>
struct contest : problem {
  contest(const gd::dims& extents, const gd::dims& reduced = {-1})
      : problem{type_name<T>, extents, reduced, 0},
        x(static_cast<T*>(array(0)), shape),
        y(static_cast<T*>(array(1)), shape),
        out(static_cast<T*>(array(2)), shape),
        axes(along) {
    bytes = x.size() * sizeof(T);
    for (T* data : {x.data(), y.data()}) scramble<<<most_bytes / sizeof(T) / 256, 256>>>(data);
    check(cudaGetLastError());
  }

  /// An array with a number for each output, where `home` is.
  template <class R = T>
  [[nodiscard]] gd::view<R> each(const gd::view<T>& home) const {
    gd::dims kept = shape;
    for (const std::int64_t axis : along) kept[(axis + shape.size()) % shape.size()] = 1;
    return {reinterpret_cast<R*>(home.data()), kept};
  }

  gd::view<T> x, y, out;
  gd::axes axes;
};

/// As many rows of that length as fit an array.
template <class T>
contest<T> rows_of(std::int64_t length, const gd::dims& axes = {-1}) {
  return {{most_bytes / static_cast<std::int64_t>(sizeof(T)) / length, length}, axes};
}

void race_maps();
void race_folds();
void race_layers();
void race_rows();

}  // namespace bench
