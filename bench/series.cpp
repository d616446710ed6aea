// Moving and running statistics, and medians.

#include <algorithm>

#include "data.hpp"

namespace bench {
namespace {

using std::int64_t;

/// `call(x, out)` beside the function of that name in peers.py.
template <class T>
contest series(const char* name, auto call, auto... arguments) {
  return [=](benchmark::State& state, size n) {
    const auto x = random<T>({n.rows, n.columns});
    gd::tensor<T> out(x.shape());
    race(state, {[&] { call(x, out); },
                 {},
                 {bytes(x), bytes(out)},
                 nullptr,
                 in_python<T>(name, x.shape(), arguments...)});
  };
}

template <class T>
contest moving_mean(int window, int axis) {
  return series<T>(
      "moving_mean", [=](const auto& x, auto& out) { gd::moving_mean(x, axis, window, out); },
      window, axis);
}

template <class T>
contest moving_stddev(int window, int axis) {
  return series<T>(
      "moving_stddev", [=](const auto& x, auto& out) { gd::moving_stddev(x, axis, window, out); },
      window, axis);
}

template <class T>
contest cumsum(int axis) {
  return series<T>(
      "cumsum", [=](const auto& x, auto& out) { gd::cumsum(x, axis, out); }, axis);
}

template <class T>
contest ewm_mean(int axis) {
  return series<T>(
      "ewm_mean", [=](const auto& x, auto& out) { gd::ewm_mean(x, axis, 0.1, out); }, 0.1, axis);
}

void median_of_frames(benchmark::State& state, size n) {
  const auto x = random<std::uint16_t>({n.rows, n.columns});
  gd::tensor<float> out({n.columns});
  race(state, {[&] { gd::median(x, gd::axes{0}, out); },
               {},
               {bytes(x), bytes(out)},
               nullptr,
               in_python<std::uint16_t>("median", x.shape(), 0)});
}

void median(benchmark::State& state, size n) {
  const auto x = random<float>({n.count()});
  gd::tensor<float> copy(x.shape());
  const auto nth_element = [&] {
    std::copy(x.begin(), x.end(), copy.begin());
    std::nth_element(copy.begin(), copy.begin() + n.count() / 2, copy.end());
  };
  race(state, {[&] { keep(gd::median(x)); }, {{"nth_element", nth_element}}});
}

/// A row that `arrange` has made, beside a random one.
contest arranged_median(void (*arrange)(gd::tensor<float>&)) {
  return [=](benchmark::State& state, size n) {
    const auto any = random<float>({n.count()});
    auto x = any;
    arrange(x);
    race(state, {[&] { keep(gd::median(x)); }, {{"a random row", [&] { keep(gd::median(any)); }}}});
  };
}

void sorted(gd::tensor<float>& x) { std::sort(x.begin(), x.end()); }

void constant(gd::tensor<float>& x) { gd::fill(x, 3); }

/// Each round of a selection by digits can drop only a few of these.
void clustered(gd::tensor<float>& x) {
  gd::fill(x, 1);
  for (int k = 0; k < 31; ++k) x(k) = std::bit_cast<float>(std::bit_cast<unsigned>(1.0F) ^ 1U << k);
}

constexpr size square{2048, 2048}, million{1, 1'000'000}, ten_million{1, 10'000'000};

subject add_all() {
  const subject all{"Series and medians"};
  for (const int window : {7, 365}) {
    const std::string of = " of " + std::to_string(window);
    all.add("moving mean" + of + ", along", moving_mean<float>(window, 1),
            {square, {1, square.count()}});
    all.add("moving mean" + of + ", across", moving_mean<float>(window, 0), {square});
    all.add("moving deviation" + of + ", along", moving_stddev<float>(window, 1), {square});
    all.add("moving deviation" + of + ", across", moving_stddev<float>(window, 0), {square});
  }
  all.add("moving deviation of 365 doubles, along", moving_stddev<double>(365, 1), {square});
  for (const int axis : {1, 0}) {
    const std::string way = axis == 1 ? ", along" : ", across";
    all.add("cumsum" + way, cumsum<float>(axis), {square});
    all.add("exponential mean" + way, ewm_mean<float>(axis), {square});
  }
  all.add("cumsum, along", cumsum<float>(1), {million});
  all.add("exponential mean, along", ewm_mean<float>(1), {million});
  all.add("cumsum of doubles, along", cumsum<double>(1), {square});
  all.add("exponential mean of doubles, along", ewm_mean<double>(1), {square});
  all.add("exponential mean of doubles, across", ewm_mean<double>(0), {square});
  all.add("exponential mean of doubles, along", ewm_mean<double>(1), {million});
  all.add("cumsum of int64, along", cumsum<int64_t>(1), {million});
  all.add("median of uint16 frames", median_of_frames, {{16, 1 << 20}});
  all.add("median", median, {million});
  other_comparisons.add("median of a sorted row", arranged_median(sorted), {million, ten_million});
  other_comparisons.add("median of a constant row", arranged_median(constant),
                        {million, ten_million});
  other_comparisons.add("median of a clustered row", arranged_median(clustered),
                        {million, ten_million});
  return all;
}

const subject added = add_all();

}  // namespace
}  // namespace bench
