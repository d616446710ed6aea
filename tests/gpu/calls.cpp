// What a call on the device promises besides its bits.

#include <catch2/matchers/catch_matchers_string.hpp>
#include <numeric>

#include "gpu/both_sides.hpp"
#include "support/forced_paths.hpp"

using namespace test;
using Catch::Matchers::ContainsSubstring;
using floats = std::vector<float>;

namespace {

floats counting(std::size_t count) {
  floats values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

}  // namespace

TEST_CASE("a number or a small vector comes back from the device") {
  const gd::on_gpu gpu{the_stream()};
  const device_array<float> x(counting(3000));
  REQUIRE(gd::sum(x.view, gpu) == 1500 * 3001);
  const gd::view pixels(reinterpret_cast<gd::float3*>(x.view.data()), {1000});
  REQUIRE(gd::sum(pixels, gpu) == gd::float3{1499500, 1500500, 1501500});
  gd::fill(pixels, gd::float3{2, 6, 12}, gpu);
  gd::divide(pixels, gd::float3{1, 2, 3}, pixels, gpu);
  REQUIRE(gd::sum(pixels, gpu) == gd::float3{2000, 3000, 4000});
}

TEST_CASE("a call on the device runs as if its inputs were read first") {
  const gd::on_gpu gpu{the_stream()};
  floats expected = counting(4096);
  const device_array<float> x(expected);
  const auto run = [](const gd::view<float>& v, const auto& on) {
    gd::divide(v.slice(0, 0, 4095), v.slice(0, 4095, 0, -1), v.slice(0, 1, 4096), on);
    gd::sum(v.reshape({64, 64}), gd::axes{0}, v.slice(0, 100, 164), on);
  };
  run(gd::view_of(expected), on_host{});
  through_graph([&] { run(x.view, gpu); });
  REQUIRE(x.fetched() == expected);
}

TEST_CASE("bad shapes are refused before a launch") {
  const gd::on_gpu gpu{the_stream()};
  const device_array<float> x(counting(12)), out(counting(4));
  REQUIRE_THAT(error_of([&] {
                 gd::sum(x.view.reshape({3, 4}), gd::axes{1}, out.view, gpu);
               }),
               ContainsSubstring("out has shape (4), but the result has shape (3)"));
  REQUIRE_THROWS_AS(gd::divide(x.view, out.view, x.view, gpu), gd::shape_error);
  REQUIRE(out.fetched() == counting(4));
}

TEST_CASE("offsets on the device have 64 bits") {
  const gd::on_gpu gpu{the_stream()};
  // Only the numbers that are used are ever touched.
  constexpr std::int64_t far = (std::int64_t{1} << 30) + 16;
  void* memory = nullptr;
  require_success(cudaMallocAsync(&memory, 4 * far + 256, the_stream()));
  const gd::view rows(static_cast<float*>(memory), {2, 32}, {far, 1});
  gd::fill(rows.slice(0, 0, 1), 1, gpu);
  gd::fill(rows.slice(0, 1, 2), 2, gpu);
  gd::divide(rows, 2, rows, gpu);
  REQUIRE(gd::sum(rows, gpu) == 48);
  require_success(cudaFreeAsync(memory, the_stream()));
  require_success(cudaStreamSynchronize(the_stream()));
}

TEST_CASE("lengths on the device are clamped to the axis") {
  const device_array<float> x(counting(6)), sums(counting(2));
  const device_array<int> n({-4, 9});
  through_graph([&] {
    gd::sum(x.view.reshape({2, 3}), gd::axes{1}, sums.view, gd::lengths(n.view.unsqueeze(1)),
            gd::on_gpu{the_stream()});
  });
  REQUIRE(sums.fetched() == floats{0, 15});
}

#if defined(GUARDIV_TEST_DEVICE)

TEST_CASE("memory that the device cannot reach is named") {
  const gd::on_gpu gpu{the_stream()};
  const device_array<float> x(counting(4));
  floats host(4);
  REQUIRE_THROWS_AS(gd::sum(host, gpu), gd::device_error);
  REQUIRE_THAT(error_of([&] { gd::divide(x.view, host, x.view, gpu); }),
               ContainsSubstring("divide: input 2, of shape (4), is in memory that the device"));
  REQUIRE_THAT(error_of([&] { gd::sum(x.view, gd::axes{}, host, gpu); }),
               ContainsSubstring("sum: out, of shape (4)"));
}

TEST_CASE("each error of CUDA's is thrown, and leaks nothing") {
  const gd::on_gpu gpu{the_stream()};
  const forced_paths chunks(256);
  const device_array<float> x(counting(1000));
  const int cooperative = emulation::cooperative_launches;
  int failures = 0;
  float sum = 0;
  for (;; ++failures) {
    emulation::calls_to_failure = failures;
    const std::string error = error_of([&] { sum = gd::sum(x.view, gpu); });
    const bool failed = std::exchange(emulation::calls_to_failure, -1) < 0;
    require_success(cudaStreamSynchronize(the_stream()));
    REQUIRE(emulation::allocations() == 1);
    if (!failed) break;
    REQUIRE_THAT(error,
                 ContainsSubstring("guardiv::sum: cuda") && ContainsSubstring("gave cudaError"));
  }
  REQUIRE(sum == 500500);
  REQUIRE(failures >= 10);
  REQUIRE(emulation::cooperative_launches > cooperative);
}

#endif
