#pragma once

// Arrays on both sides, with their types erased.

#include <cuda_runtime.h>

#include <string>

#include "support/random.hpp"

namespace test {

/// The stream of all tests. With no GPU, it ends the program with 77, for skipped.
cudaStream_t the_stream();

void require_success(cudaError_t status);

/// Device memory, as a copy of the host's.
class device_bytes {
 public:
  device_bytes(const void* from, std::size_t size);
  device_bytes(const device_bytes&) = delete;
  device_bytes& operator=(const device_bytes&) = delete;
  ~device_bytes();

  [[nodiscard]] void* data() const { return data_; }
  void copy_to(void* to) const;

 private:
  void* data_ = nullptr;
  std::size_t size_;
};

template <class T>
struct device_array : device_bytes {
  explicit device_array(const std::vector<T>& values)
      : device_bytes(values.data(), values.size() * sizeof(T)),
        view(static_cast<T*>(data()), {values.size()}) {}

  [[nodiscard]] std::vector<T> fetched() const {
    std::vector<T> values(static_cast<std::size_t>(view.size()));
    copy_to(values.data());
    return values;
  }

  gd::view<T> view;
};

/// Queues the work of `call` by way of a graph.
void through_graph(const std::function<void()>& call);

/// What `call` throws, if anything.
std::string error_of(const std::function<void()>& call);

/// Normal numbers around a centre, which may be huge (1) or tiny (-1), and a few of any bits.
struct data_kind {
  double centre;
  int extreme;
  int odd_one_in;
};

struct number_type {
  std::size_t size;
  void (*make)(void* to, generator& random, const data_kind& kind);
  bool (*is_nan)(const void* number);
};

struct some_array {
  void* data;
  gd::dims shape;
  gd::dims strides;

  template <class T>
  [[nodiscard]] gd::view<T> as() const {
    return {static_cast<T*>(data), shape, strides};
  }
};

/// `y` and `mask` broadcast to `x`, and the last three have a number for each output.
struct call_arrays {
  some_array x, y, mask, out, second, bytes, lengths;
  gd::dims axes;
};

/// What a call is like: `out` has the shape of `x` if it maps, and only a call that never waits for
/// its stream is captured in a graph. One that is shortened has one axis.
enum : int { folds = 0, maps = 1, waits = 2, shortened = 4 };

struct call_types {
  number_type in, out, second;
};

using any_call = std::function<void(const call_arrays&)>;

void compare_sides(const char* name, int how, const call_types& types, const any_call& on_host,
                   const any_call& on_device);

}  // namespace test
