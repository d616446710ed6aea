// Guarded division of floats, against unguarded division.

#include "data.hpp"

namespace bench {
namespace {

constexpr gd::guard guard{1e-7};
using floats = gd::tensor<float>;

/// `divisor(i)` is the denominator of element i.
template <class B>
void race_division(benchmark::State& state, floats& a, const B& b, floats& out,
                   const std::vector<peer>& peers,
                   const std::function<float(std::int64_t)>& divisor, const gd::dims& b_shape,
                   const char* twist = "''") {
  const auto exact = [&](std::int64_t i) {
    return divisor(i) == 0 ? 0 : real{a.data()[i]} / divisor(i);
  };
  race(state, {[&] { gd::divide(a, b, out, guard); },
               peers,
               {bytes(a) + 4 * gd::detail::element_count(b_shape), bytes(out), out.size()},
               error_of(out, exact),
               in_python<float>("divide", a.shape(), b_shape, twist)});
}

contest same_shape(double zeros) {
  return [=](benchmark::State& state, size n) {
    auto a = random<float>({n.rows, n.columns});
    auto b = random<float>(a.shape(), zeros);
    floats out(a.shape());
    race_division(
        state, a, b, out, {{"Eigen", [&] { flat(out) = flat(a) / flat(b); }}},
        [&](std::int64_t i) { return b.data()[i]; }, b.shape());
  };
}

void into_new_array(benchmark::State& state, size n) {
  auto a = random<float>({n.rows, n.columns}), b = random<float>(a.shape());
  race(state, {.ours = [&] { keep(gd::divide(a, b, guard).data()); },
               .peers = {{"Eigen", [&] { keep((flat(a) / flat(b)).eval().data()); }}},
               .python = in_python<float>("new_quotients", a.shape())});
}

void small_call(benchmark::State& state, size n) {
  const std::vector<float> a(static_cast<std::size_t>(n.count()), 3);
  const std::vector<float> b(a.size(), 7);
  std::vector<float> out(a.size());
  const auto map = [](auto& v) { return Eigen::ArrayXf::Map(v.data(), std::ssize(v)); };
  race(state,
       {[&] { gd::divide(a, b, out, guard); }, {{"Eigen", [&] { map(out) = map(a) / map(b); }}}});
}

void by_scalar(benchmark::State& state, size n) {
  auto a = random<float>({n.rows, n.columns});
  const float d = *random<float>({1}).data();
  floats out(a.shape());
  race_division(state, a, d, out, {{"Eigen", [&] { flat(out) = flat(a) / d; }}},
                [&](std::int64_t) { return d; }, {});
}

void by_row(benchmark::State& state, size n) {
  auto a = random<float>({n.rows, n.columns});
  auto b = random<float>({n.columns});
  floats out(a.shape());
  const auto row_by_row = [&] {
    for (std::int64_t r = 0; r < n.rows; ++r)
      matrix(out).row(r) = matrix(a).row(r) / flat(b).transpose();
  };
  race_division(
      state, a, b, out,
      {{"Eigen", [&] { matrix(out) = matrix(a).rowwise() / flat(b).transpose(); }},
       {"Eigen", row_by_row}},
      [&](std::int64_t i) { return b.data()[i % n.columns]; }, b.shape());
}

void by_column(benchmark::State& state, size n) {
  auto a = random<float>({n.rows, n.columns});
  auto b = random<float>({n.rows, 1});
  floats out(a.shape());
  const auto row_by_row = [&] {
    for (std::int64_t r = 0; r < n.rows; ++r) matrix(out).row(r) = matrix(a).row(r) / b.data()[r];
  };
  race_division(
      state, a, b, out,
      {{"Eigen", [&] { matrix(out) = matrix(a).colwise() / flat(b); }}, {"Eigen", row_by_row}},
      [&](std::int64_t i) { return b.data()[i / n.columns]; }, b.shape());
}

template <int K>
void tuples_by_tuple(benchmark::State& state, size n) {
  auto a = random<float>({n.count() / K, K});
  auto b = random<float>({K});
  floats out(a.shape());
  race_division(
      state, a, b, out,
      {{"Eigen",
        [&] { tuples<K>(out) = tuples<K>(a).colwise() / Eigen::Array<float, K, 1>(flat(b)); }}},
      [&](std::int64_t i) { return b.data()[i % K]; }, b.shape());
}

void by_transposed(benchmark::State& state, size n) {
  auto a = random<float>({n.rows, n.columns});
  auto b = random<float>({n.columns, n.rows});
  floats out(a.shape());
  const auto turned = b.view().transpose();
  race_division(
      state, a, turned, out, {{"Eigen", [&] { matrix(out) = matrix(a) / matrix(b).transpose(); }}},
      [&](std::int64_t i) { return turned(i / n.columns, i % n.columns); }, a.shape(),
      "'transposed'");
}

void by_reversed(benchmark::State& state, size n) {
  auto a = random<float>({n.count()});
  auto b = random<float>(a.shape());
  floats out(a.shape());
  const auto reversed = b.view().slice(0, n.count() - 1, -1, -1);
  race_division(
      state, a, reversed, out, {{"Eigen", [&] { flat(out) = flat(a) / flat(b).reverse(); }}},
      [&](std::int64_t i) { return reversed(i); }, a.shape(), "'reversed'");
}

void by_channel(benchmark::State& state, size n) {
  auto a = random<float>({n.rows / 64, 64, n.columns});
  auto b = random<float>({64, 1});
  floats out(a.shape());
  const auto plane = [&](floats& t, std::int64_t i) {
    return flat(t).segment(i * n.columns, n.columns);
  };
  const auto plane_by_plane = [&] {
    for (std::int64_t i = 0; i < n.rows; ++i) plane(out, i) = plane(a, i) / b.data()[i % 64];
  };
  race_division(
      state, a, b, out, {{"Eigen", plane_by_plane}},
      [&](std::int64_t i) { return b.data()[i / n.columns % 64]; }, b.shape());
}

const subject added = subject{"Division of floats"}
                          .add("a / b", same_shape(0), {tiny, small, large})
                          .add("a / b, 1% guarded", same_shape(0.01), {small})
                          .add("a / b, 50% guarded", same_shape(0.5), {small})
                          .add("a / b, into a new array", into_new_array, {{1, 384}, large})
                          .add("a / scalar", by_scalar, {tiny, small, large})
                          .add("a / row", by_row, {small, odd, {512, 768}, large})
                          .add("a / column", by_column, {small, odd, large})
                          .add("N×2 / 2", tuples_by_tuple<2>, {small})
                          .add("N×3 / 3", tuples_by_tuple<3>, {small, large})
                          .add("N×4 / 4", tuples_by_tuple<4>, {small})
                          .add("N×10 / 10", tuples_by_tuple<10>, {small})
                          .add("a / transposed b", by_transposed, {small, large})
                          .add("a / reversed b", by_reversed, {small, large})
                          .add("NCHW / channel, C = 64", by_channel, {{2048, 3136}})
                          .add("one small call", small_call, {{1, 16}});

}  // namespace
}  // namespace bench
