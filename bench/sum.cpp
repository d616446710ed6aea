// Sums and means of floats, against less accurate ones.

#include "data.hpp"

namespace bench {
namespace {

using floats = gd::tensor<float>;

template <class T>
void sum_of_all(benchmark::State& state, size n) {
  auto x = random<T>({1, n.count()});
  gd::tensor<T> out({1});
  T& sum = *out.data();
  race(state, {[&] { sum = gd::sum(x); },
               {{"Eigen", [&] { sum = flat(x).sum(); }}},
               {bytes(x)},
               error_of(out, [&](std::int64_t) { return total(x, 1, 0); }),
               in_python<T>("sum", x.shape(), 1)});
}

void race_along(benchmark::State& state, floats& x, int axis, bool mean, floats& out,
                const std::vector<peer>& peers) {
  const auto exact = [&](std::int64_t i) {
    return total(x, axis, i) / static_cast<real>(mean ? x.shape()[axis] : 1);
  };
  const gd::axes along{axis};
  race(state, {[&] { mean ? gd::mean(x, along, out) : gd::sum(x, along, out); },
               peers,
               {bytes(x), bytes(out)},
               error_of(out, exact, 256),
               in_python<float>(mean ? "mean" : "sum", x.shape(), axis)});
}

void sum_of_rows(benchmark::State& state, size n) {
  auto x = random<float>({n.rows, n.columns});
  floats out({n.rows});
  race_along(state, x, 1, false, out, {{"Eigen", [&] { flat(out) = matrix(x).rowwise().sum(); }}});
}

contest sum_of_columns(bool all_peers) {
  return [=](benchmark::State& state, size n) {
    auto x = random<float>({n.rows, n.columns});
    floats out({n.columns});
    const peer eigen{"Eigen", [&] { flat(out).transpose() = matrix(x).colwise().sum(); }};
    const auto row_by_row = [&] {
      flat(out) = 0;
      for (std::int64_t r = 0; r < n.rows; ++r) flat(out).transpose() += matrix(x).row(r);
    };
    if (all_peers)
      return race_along(state, x, 0, false, out, {eigen, {"a plain loop", row_by_row}});
    race(state, {[&] { gd::sum(x, gd::axes{0}, out); }, {eigen}});
  };
}

template <int K>
void mean_of_tuples(benchmark::State& state, size n) {
  auto x = random<float>({n.count() / K, K});
  floats out({K});
  race_along(state, x, 0, true, out,
             {{"Eigen", [&] { flat(out) = tuples<K>(x).rowwise().mean(); }},
              {"Eigen", [&] { flat(out).transpose() = matrix(x).colwise().mean(); }}});
}

template <int K>
void sum_of_each_tuple(benchmark::State& state, size n) {
  auto x = random<float>({n.count() / K, K});
  floats out({n.count() / K});
  race_along(state, x, 1, false, out,
             {{"Eigen", [&] { flat(out).transpose() = tuples<K>(x).colwise().sum(); }}});
}

void channel_means(benchmark::State& state, size n) {
  auto x = random<float>({n.rows / 64, 64, n.columns});
  floats out({64});
  const auto plane_by_plane = [&] {
    flat(out) = 0;
    for (std::int64_t i = 0; i < n.rows; ++i)
      out.data()[i % 64] += flat(x).segment(i * n.columns, n.columns).sum();
    flat(out) /= static_cast<float>(n.count()) / 64;
  };
  race(state, {[&] {
                 gd::mean(x, gd::axes{0, 2}, out);
               },
               {{"Eigen", plane_by_plane}},
               {bytes(x)},
               nullptr,
               in_python<float>("mean", x.shape(), "(0, 2)")});
}

const subject added =
    subject{"Sums and means"}
        .add("sum of all", sum_of_all<float>, {tiny, small, large})
        .add("double: sum of all", sum_of_all<double>, {small, large})
        .add("sum along the last axis", sum_of_rows, {small, odd, {512, 768}, large})
        .add("sum of short rows", sum_of_rows, {{1024, 32}})
        .add("sum along the first axis", sum_of_columns(true), {small, odd, large})
        .add("N×2 mean along the first axis", mean_of_tuples<2>, {small})
        .add("N×3 mean along the first axis", mean_of_tuples<3>, {small, large})
        .add("N×4 mean along the first axis", mean_of_tuples<4>, {small})
        .add("N×10 mean along the first axis", mean_of_tuples<10>, {small})
        .add("N×3 sum along the last axis", sum_of_each_tuple<3>, {small, large})
        .add("N×10 sum along the last axis", sum_of_each_tuple<10>, {small})
        .add("NCHW channel means, C = 64", channel_means, {{2048, 196}, {2048, 3136}});
const subject others = other_comparisons.add("sum along the first axis, against colwise",
                                             sum_of_columns(false), {small, large});

}  // namespace
}  // namespace bench
