#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "race.hpp"

namespace bench {
namespace {

struct row_start {
  int columns;

  __host__ __device__ int operator()(int row) const { return row * columns; }
};

template <class T>
void sum(const contest<T>& c, const work& cub = nullptr) {
  c.run(
      "sum", 1, [&] { gd::sum(c.x, c.axes, c.each(c.out), gpu); }, cub);
}

template <class T>
void variance(const contest<T>& c) {
  c.run("variance", 1, [&] { gd::variance(c.x, c.axes, c.each(c.out), gpu); });
}

/// CUB has `y` for scratch.
void race_cub() {
  std::size_t room = most_bytes;
  const auto all = rows_of<float>(8192, {0, 1}), c = rows_of<float>(8192);
  sum(all, [&] {
    check(cub::DeviceReduce::Sum(c.y.data(), room, c.x.data(), c.out.data(), c.x.size()));
  });
  const auto starts =
      thrust::make_transform_iterator(thrust::make_counting_iterator(0), row_start{8192});
  sum(c, [&] {
    check(cub::DeviceSegmentedReduce::Sum(c.y.data(), room, c.x.data(), c.out.data(), c.shape[0],
                                          starts, starts + 1));
  });
}

}  // namespace

void race_folds() {
  race_cub();
  sum(rows_of<float>(8192, {0}));
  sum(rows_of<float>(49));
  sum(rows_of<float>(3));
  sum(rows_of<float>(3, {0}));
  sum(contest<float>({1024, 1024}, {0, 1}));
  sum(rows_of<gd::bfloat16>(8192, {0, 1}));
  sum(rows_of<gd::bfloat16>(8192, {0}));
  sum(rows_of<double>(8192, {0, 1}));
  variance(rows_of<float>(4096));
  variance(contest<float>({256, 256, 56, 56}, {0, 2, 3}));
  variance(contest<float>({256, 56, 56, 256}, {0, 1, 2}));
  const auto c = rows_of<float>(50257);
  c.run("argmax", 1, [&] { gd::argmax(c.x, c.axes, c.each<std::int64_t>(c.out), gpu); });
}

}  // namespace bench
