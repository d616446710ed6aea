#include <guardiv/guardiv.hpp>

#include "support/check.hpp"

using namespace test;

constexpr std::int64_t now = 1'790'000'000'000'000'000;

TEST_CASE("a mask on timestamps picks the right rows") {
  const std::int64_t t[] = {now, now + 100, now + 200, now + 300};
  const float x[] = {1, 2, 3, 4};
  CHECK(gd::mean(x, gd::where(gd::lazy(t) >= now + 100)) == 3);
}

TEST_CASE("64-bit integers are added and subtracted before they are rounded") {
  const std::int64_t t[] = {now, now + 100, now + 200, now + 300};
  CHECK(values(gd::evaluate(gd::lazy(t) - now)) == list{0, 100, 200, 300});
  const std::uint64_t most[] = {~std::uint64_t{0}};
  CHECK(gd::evaluate(gd::lazy(most) + most)(0) == 0x1p65);
  CHECK(gd::evaluate(5 - gd::lazy(most) + most)(0) == 5);
}

TEST_CASE("a choice between 64-bit integers keeps their digits") {
  const std::int64_t x[] = {(std::int64_t{1} << 60) + 1, -1};
  std::int64_t out[2];
  gd::evaluate(gd::select(gd::lazy(x) > 0, x, 0), out);
  CHECK((out[0] == x[0] && out[1] == 0));
}

namespace {

/// The six comparisons, as the bits of a number.
template <class A, class B>
auto comparisons(const A& a, const B& b) {
  return gd::select(a < b, 1, 0) + gd::select(a <= b, 2, 0) + gd::select(a == b, 4, 0) +
         gd::select(a != b, 8, 0) + gd::select(a >= b, 16, 0) + gd::select(a > b, 32, 0);
}

template <class A, class B>
void require_exact_comparisons() {
  generator random(sizeof(A) + 8 * sizeof(B));
  const auto expected = [](real a, real b) { return a < b ? 11 : a > b ? 56 : a == b ? 22 : 8; };
  for (int trial = 0; trial < 300; ++trial) {
    // Most pairs are neighbours, which a rounding would take for equal.
    const B scalar = random.any<B>();
    std::vector<A> a(static_cast<std::size_t>(random.between(1, 20)));
    std::vector<B> b(a.size());
    for (std::size_t i = 0; i < a.size(); ++i) {
      b[i] = random.one_in(2) ? scalar : random.any<B>();
      a[i] = random.one_in(4) ? random.any<A>()
                              : static_cast<A>(nearest<A>(value(b[i]) + random.between(-1, 1)));
    }
    const list with_array = values(gd::evaluate(comparisons(gd::lazy(a), b)));
    const list with_scalar = values(gd::evaluate(comparisons(gd::lazy(a), scalar)));
    for (std::size_t i = 0; i < a.size(); ++i) {
      CAPTURE(a[i], b[i], scalar);
      REQUIRE(with_array[i] == expected(value(a[i]), value(b[i])));
      REQUIRE(with_scalar[i] == expected(value(a[i]), value(scalar)));
    }
  }
}

}  // namespace

TEST_CASE("integers compare exactly, whatever their widths and signs") {
  require_exact_comparisons<std::int64_t, std::int64_t>();
  require_exact_comparisons<std::int64_t, std::uint64_t>();
  require_exact_comparisons<std::uint64_t, std::int8_t>();
  require_exact_comparisons<std::uint32_t, std::int32_t>();
  require_exact_comparisons<std::int16_t, std::uint64_t>();
  require_exact_comparisons<std::uint8_t, std::int32_t>();
  require_exact_comparisons<std::int64_t, double>();
  require_exact_comparisons<std::uint16_t, double>();
}

TEST_CASE("the square of an integer keeps all its digits") {
  generator random(11);
  std::vector<std::int32_t> x(100);
  std::vector<std::int64_t> squares(x.size());
  for (auto& e : x) e = random.any<std::int32_t>();
  gd::evaluate(square(gd::lazy(x)) - 1, squares);
  for (std::size_t i = 0; i < x.size(); ++i) REQUIRE(squares[i] == std::int64_t{x[i]} * x[i] - 1);
  REQUIRE(gd::count(square(gd::lazy(x)) > squares) == 100);
}

TEST_CASE("a lazy array of 64-bit integers has the statistics of the array") {
  const std::int64_t t[] = {now + 120, now + 125, now + 135, now + 130};
  const auto x = gd::lazy(t);
  CHECK(gd::variance(x, gd::accumulate_in<double>) == 31.25);
  CHECK(*gd::evaluate(gd::row::variance(x), gd::axes{0}).data() == 31.25);
  CHECK(gd::argmax(x) == 2);
  const std::int64_t cancelling[] = {now + 1, -now};
  CHECK(gd::sum(gd::lazy(cancelling), gd::accumulate_in<double>) == 1);
  // It is still a formula, whose product is floating.
  const std::int64_t powers[] = {std::int64_t{1} << 40, std::int64_t{1} << 50};
  CHECK(gd::prod(gd::lazy(powers)) == 0x1p90);
  std::int64_t out[4];
  gd::evaluate(x, gd::axes{0}, out, gd::where(x > now + 120));
  CHECK((out[0] == 0 && out[1] == t[1]));
}

TEST_CASE("an extremum of 64-bit integers in a formula keeps its digits") {
  namespace row = gd::row;
  generator random(12);
  const gd::dims shape{37, 21};
  const scattered<std::int64_t> t(shape, random, [&] { return now + random.between(0, 300); });
  const auto x = gd::lazy(t.view);
  const gd::axes last{-1};
  gd::tensor<std::int64_t> later({37});
  const auto since = gd::evaluate(x - (row::amin(x) + 5), last);
  const auto spans = gd::evaluate((row::amax(x) - row::amin(x)) / 2, last);
  const auto latest = gd::count(x == row::amax(x), last);
  gd::evaluate(row::amin(x, gd::where(x > now + 290), gd::if_empty{-1}), last, later);
  for (int r = 0; r < 37; ++r) {
    std::vector<std::int64_t> sorted;
    for (int c = 0; c < 21; ++c) sorted.push_back(t.view(r, c));
    std::ranges::sort(sorted);
    for (int c = 0; c < 21; ++c)
      REQUIRE(since(r, c) == static_cast<double>(t.view(r, c) - sorted[0] - 5));
    REQUIRE(2 * spans(r) == static_cast<double>(sorted.back() - sorted[0]));
    REQUIRE(latest(r) == std::ranges::count(sorted, sorted.back()));
    const auto first = std::ranges::upper_bound(sorted, now + 290);
    REQUIRE(later(r) == (first == sorted.end() ? -1 : *first));
  }
}

TEST_CASE("a choice of integers by totals is added to 64-bit ones exactly") {
  const std::int64_t t[] = {now + 1, now + 2};
  const float x[] = {3, -1};
  std::int64_t out[2];
  gd::evaluate(gd::lazy(t) + gd::select(gd::row::sum(x) > 1, 1, 7), gd::axes{0}, out);
  CHECK((out[0] == now + 2 && out[1] == now + 3));
}

TEST_CASE("products of 64-bit integers are exact, and floating once they are huge") {
  const std::int64_t seconds[] = {1'790'000'000}, nanoseconds[] = {123'456'789}, t[] = {now + 1};
  const auto x = gd::lazy(t);
  std::int64_t out[1];
  gd::evaluate(gd::lazy(seconds) * std::int64_t{1'000'000'000} + nanoseconds, out);
  CHECK(out[0] == now + 123'456'789);
  gd::evaluate(square(x) - (x - 1) * (x + 1), out);
  CHECK(out[0] == 1);
  CHECK(gd::count(x * x > square(x) - 1) == 1);

  const std::int64_t power[] = {std::int64_t{1} << 62};
  const auto huge = gd::lazy(power) * power * power;
  CHECK(gd::evaluate(huge + huge - power)(0) == 0x1p187);
  CHECK(gd::count(-huge < power && huge * 2 > huge) == 1);
  gd::evaluate(1 - huge, out);
  CHECK(out[0] == gd::limits<std::int64_t>::lowest());
}

TEST_CASE("an extremum of narrower integers leaves a formula exact") {
  const std::int64_t t[] = {now + 1, now + 2};
  const std::uint8_t lags[] = {3, 200};
  std::int64_t out[2];
  gd::evaluate(gd::lazy(t) + gd::row::amax(lags), gd::axes{0}, out);
  CHECK((out[0] == now + 201 && out[1] == now + 202));
}

TEST_CASE("an integer out counts in the compute type of a formula that outgrows a float") {
  const std::uint16_t x[] = {65535, 4097};
  std::int64_t out[1];
  gd::sum(square(gd::lazy(x)), gd::axes{0}, out, gd::keep_dims);
  CHECK(out[0] == std::int64_t{65535} * 65535 + std::int64_t{4097} * 4097);
}
