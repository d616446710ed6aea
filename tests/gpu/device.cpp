#include "gpu/device.hpp"

#include <guardiv/cpu/tuning.hpp>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "support/forced_paths.hpp"

namespace test {

void require_success(cudaError_t status) {
  if (status != cudaSuccess) FAIL(cudaGetErrorName(status));
}

cudaStream_t the_stream() {
  static const cudaStream_t stream = [] {
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
      std::puts("skipped: no GPU");
      std::exit(77);
    }
    cudaStream_t made = nullptr;
    require_success(cudaStreamCreate(&made));
    return made;
  }();
  return stream;
}

device_bytes::device_bytes(const void* from, std::size_t size) : size_(size) {
  require_success(cudaMallocAsync(&data_, size, the_stream()));
  require_success(cudaMemcpyAsync(data_, from, size, cudaMemcpyHostToDevice, the_stream()));
}

device_bytes::~device_bytes() {
  CHECK(cudaFreeAsync(data_, the_stream()) == cudaSuccess);
  CHECK(cudaStreamSynchronize(the_stream()) == cudaSuccess);
}

void device_bytes::copy_to(void* to) const {
  require_success(cudaMemcpyAsync(to, data_, size_, cudaMemcpyDeviceToHost, the_stream()));
  require_success(cudaStreamSynchronize(the_stream()));
}

void through_graph(const std::function<void()>& call) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  require_success(cudaStreamBeginCapture(the_stream(), cudaStreamCaptureModeGlobal));
  std::exception_ptr error;
  try {
    call();
  } catch (...) {
    error = std::current_exception();
  }
  require_success(cudaStreamEndCapture(the_stream(), &graph));
  require_success(cudaGraphInstantiate(&runnable, graph, 0));
  require_success(cudaGraphLaunch(runnable, the_stream()));
  require_success(cudaStreamSynchronize(the_stream()));
  require_success(cudaGraphExecDestroy(runnable));
  require_success(cudaGraphDestroy(graph));
  if (error) std::rethrow_exception(error);
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

namespace {

/// Shapes for every layout of the kernel, in turn.
struct call_case {
  call_case(generator& random, int trial) {
    const auto n = [&](std::int64_t low, std::int64_t high) { return random.between(low, high); };
    axes = {-1};
    if (trial % 12 < 3) {
      shape = random.shape(), axes = random.axes(shape.size()), dense = false;
    } else if (trial % 12 == 3) {
      shape = {n(1, 6), n(1, 7), 16 * n(1, 8)};
    } else if (trial % 12 == 4) {
      shape = {n(1, 5), 16 * n(9, 70)};
    } else if (trial % 12 == 5) {
      shape = {n(1, 9), n(1, 600)};
    } else if (trial % 12 == 6) {
      shape = {n(1, 400), n(2, 20)}, axes = {0};
    } else if (trial % 12 == 7) {
      shape = {n(1, 300), n(0, 17)};
    } else if (trial % 12 == 8) {
      shape = {n(1, 2), n(300, 1500)}, short_chunks = true;
    } else if (trial % 12 == 9) {
      shape = {n(300, 600), n(2, 12)}, axes = {0}, short_chunks = true;
    } else if (trial % 12 == 10) {
      shape = {n(3, 20), n(1, 6), trial % 24 == 10 ? 16 * n(1, 3) : n(3, 50)};
      axes = {0, 2}, short_chunks = random.one_in(2);
    } else {
      shape = {random.one_in(2) ? 16 * n(500, 1024) : n(16385, 36000)};
    }
  }

  gd::dims shape;
  gd::dims axes;
  bool dense = true;
  bool short_chunks = false;
};

/// An array among sentinels.
struct host_array {
  host_array(const gd::dims& extents, const number_type& t, bool dense, generator& random)
      : type(t), shape(extents), place(random.place(extents)) {
    if (dense) {
      // Padding aligns the rows, which may then end inside a packet.
      gd::dims padded = shape;
      if (!shape.empty() && random.one_in(2))
        padded[shape.size() - 1] += -shape[shape.size() - 1] & 15;
      const gd::view<const char> rows(nullptr, padded);
      place = {rows.strides(), 16, rows.size() + 32};
    }
    bytes.assign(static_cast<std::size_t>(place.size) * type.size, 0x5A);
  }

  void fill(generator& random, const data_kind& kind) {
    for_each_index(shape, [&](const gd::dims& index) {
      std::int64_t offset = place.origin;
      for (int i = 0; i < shape.size(); ++i) offset += index[i] * place.strides[i];
      type.make(bytes.data() + static_cast<std::size_t>(offset) * type.size, random, kind);
    });
  }

  [[nodiscard]] some_array at(void* memory) const {
    return {static_cast<char*>(memory) + static_cast<std::size_t>(place.origin) * type.size, shape,
            place.strides};
  }

  void require_equal(const device_bytes& other) const {
    std::vector<unsigned char> got(bytes.size());
    other.copy_to(got.data());
    for (std::size_t i = 0; i < got.size(); i += type.size) {
      if (std::memcmp(&got[i], &bytes[i], type.size) != 0 &&
          !(type.is_nan(&got[i]) && type.is_nan(&bytes[i])))
        FAIL("number " << static_cast<std::int64_t>(i / type.size) - place.origin << " differs");
    }
  }

  number_type type;
  gd::dims shape;
  generator::placement place;
  std::vector<unsigned char> bytes;
};

constexpr number_type truth{1,
                            [](void* to, generator& random, const data_kind& kind) {
                              *static_cast<bool*>(to) = !random.one_in(kind.odd_one_in);
                            },
                            [](const void* /*number*/) { return false; }};

/// Up to `odd_one_in`.
constexpr number_type length{sizeof(int),
                             [](void* to, generator& random, const data_kind& kind) {
                               *static_cast<int*>(to) =
                                   static_cast<int>(random.between(0, kind.odd_one_in));
                             },
                             truth.is_nan};

void compare_once(int trial, generator& random, int how, const call_types& types,
                  const any_call& on_host, const any_call& on_device) {
  call_case c(random, trial);
  if ((how & shortened) != 0) {
    if (c.shape.empty()) return;
    c.axes = {c.axes.empty() ? 0 : c.axes[0]};
  }
  std::optional<forced_paths> chunks;
  if (c.short_chunks) chunks.emplace(256);
  const auto along = gd::detail::resolve_axes("", c.axes, c.shape);
  const gd::dims reduced = gd::detail::reduced_shape(c.shape, along, trial % 2);
  const data_kind kind{random.one_in(2) ? 0.0 : random.normal(3),
                       random.one_in(3) ? static_cast<int>(random.between(-1, 1)) : 0,
                       random.one_in(3) ? static_cast<int>(random.between(2, 1000)) : 0};
  std::vector<host_array> all{
      {c.shape, types.in, c.dense, random},
      {random.broadcastable(c.shape), types.in, c.dense, random},
      {random.broadcastable(c.shape), truth, c.dense, random},
      {(how & maps) != 0 ? c.shape : reduced, types.out, c.dense, random},
      {reduced, types.second, c.dense, random},
      {reduced, truth, c.dense, random},
      {gd::detail::reduced_shape(c.shape, along, true), length, c.dense, random}};
  all[4].fill(random, kind);
  all[6].fill(random,
              {0, 0, (how & shortened) != 0 ? static_cast<int>(c.shape[__builtin_ctz(along)]) : 9});
  all[0].fill(random, kind), all[1].fill(random, kind);
  all[2].fill(random, {0, 0, static_cast<int>(random.between(1, 9))});
  const bool in_place = (how & maps) != 0 && types.in.make == types.out.make && random.one_in(3);
  const auto arrays = [&](const auto& memory) {
    const auto one = [&](std::size_t k) { return all[k].at(memory(k)); };
    return call_arrays{one(0), one(1), one(2), one(in_place ? 0 : 3),
                       one(4), one(5), one(6), c.axes};
  };
  CAPTURE(trial, c.shape, c.axes, all[0].place.strides, all[1].shape, all[2].shape, in_place,
          kind.extreme, kind.odd_one_in);

  const std::vector<host_array> before = all;
  const std::string expected =
      error_of([&] { on_host(arrays([&](std::size_t k) { return all[k].bytes.data(); })); });
  for (const bool second_time : {false, true}) {
    CAPTURE(second_time);
#if defined(GUARDIV_TEST_DEVICE)
    emulation::backward = second_time;
#endif
    std::optional<device_bytes> there[7];
    for (std::size_t k = 0; k < 7; ++k)
      there[k].emplace(before[k].bytes.data(), before[k].bytes.size());
    const auto call = [&] { on_device(arrays([&](std::size_t k) { return there[k]->data(); })); };
    REQUIRE(error_of([&] { second_time && (how & waits) == 0 ? through_graph(call) : call(); }) ==
            expected);
    // That error alone may leave `out` half written.
    if (expected.find("does not fit its integer type") != std::string::npos) continue;
    for (std::size_t k = 0; k < 7; ++k) all[k].require_equal(*there[k]);
  }
}

}  // namespace

void compare_sides(const char* name, int how, const call_types& types, const any_call& on_host,
                   const any_call& on_device) {
  CAPTURE(name);
  std::uint64_t seed = 0;
  for (const char* letter = name; *letter != 0; ++letter)
    seed = 31 * seed + static_cast<unsigned char>(*letter);
  generator random(seed);
  const char* const rounds = std::getenv("GUARDIV_GPU_ROUNDS");
  const int trials = rounds != nullptr ? 12 * std::atoi(rounds) : 23;
  for (int trial = 0; trial < trials; ++trial)
    compare_once(trial, random, how, types, on_host, on_device);
}

}  // namespace test
