#include <guardiv/guardiv.hpp>

#include <list>

#include "support/masked.hpp"
#include "support/thread_executor.hpp"

using namespace test;
namespace row = gd::row;

namespace {

/// `gd::row::`, or the function of the same name with its result stored first.
struct in_formula {
#define TOTAL(name) \
  static auto name(const auto& x, const auto&... policies) { return row::name(x, policies...); }
  TOTAL(sum)
  TOTAL(mean) TOTAL(amax) TOTAL(amin) TOTAL(norm) TOTAL(variance) TOTAL(stddev) TOTAL(logsumexp)
#undef TOTAL
};

template <class C>
struct stored_first {
  gd::dims shape;
  gd::axes axes;
  std::list<gd::tensor<C>> kept = {};

#define TOTAL(name)                                                                  \
  auto name(const auto& x, const auto&... policies) {                                \
    const auto along = gd::detail::resolve_axes("", axes.list(), shape);             \
    auto& result = kept.emplace_back(gd::detail::reduced_shape(shape, along, true)); \
    gd::name(x, axes, result, policies...);                                          \
    return gd::lazy(result);                                                         \
  }
  TOTAL(sum)
  TOTAL(mean) TOTAL(amax) TOTAL(amin) TOTAL(norm) TOTAL(variance) TOTAL(stddev) TOTAL(logsumexp)
#undef TOTAL
};

/// Two arrays of one layout, so that all totals add in one order, and one that broadcasts.
template <class T>
struct totals_case : reduction_case {
  explicit totals_case(generator& random, std::uint64_t seed)
      : reduction_case(random),
        first(seed),
        second(seed),
        x(shape, first),
        y(shape, second),
        z(random.broadcastable(shape), random, [&] { return T(random.normal(4)); }),
        mask(random.broadcastable(shape), random, [&] { return !random.one_in(4); }) {
    // The largest take a second try.
    const double scale = std::is_same_v<T, float> && random.one_in(6) ? 3e37
                         : std::is_integral_v<T>                      ? 20
                                                                      : 1;
    for_each_index(shape, [&](const gd::dims& i) {
      at(x.view, i) = gd::detail::convert<T>(scale * random.normal(1));
      at(y.view, i) = gd::detail::convert<T>(random.normal(2));
    });
  }

  generator first, second;
  scattered<T> x, y, z;
  scattered<bool> mask;
};

/// `call(totals, case, out)` must store the same both ways. Unless it `maps`, it has the forms of
/// `sum`.
template <class T, class C, class Out = C, class Call>
void require_as_stored(bool maps, const Call& call) {
  generator random(26 + sizeof(T));
  for (int trial = 0; trial < 100; ++trial) {
    const totals_case<T> c(random, random.bits());
    if (c.x.view.size() == 0) continue;
    CAPTURE(trial, c.shape, c.axes, c.x.view.strides(), c.z.view.shape());
    const scattered<Out> out(maps ? c.shape : c.out_shape, random),
        expected(out.view.shape(), random);
    stored_first<C> stored{c.shape, gd::axes{c.axes}};
    in_formula fused;
    call(stored, c, gd::axes{c.axes}, expected.view);
    call(fused, c, gd::axes{c.axes}, out.view);
    require_elements(out, [&](const gd::dims& i) { return value(at(expected.view, i)); });
  }
}

}  // namespace

#define CALL(...)                                                               \
  [](auto& totals, const auto& c, const gd::axes& along, const auto& out) {     \
    [[maybe_unused]] const auto x = gd::lazy(c.x.view), y = gd::lazy(c.y.view), \
                                z = gd::lazy(c.z.view);                         \
    __VA_ARGS__;                                                                \
  }

TEST_CASE("a formula with totals has the bits of storing each total first") {
  require_as_stored<float, float>(true,
                                  CALL(gd::evaluate(y * (x - totals.sum(x * y)), along, out)));
  require_as_stored<gd::half, float, gd::half>(
      true, CALL(gd::evaluate(x * (1 / sqrt(totals.mean(x * x) + 1e-5)) * z, along, out,
                              gd::where(c.mask.view))));
  require_as_stored<float, double>(
      true, CALL(gd::evaluate(gd::select(totals.amax(x) > z, x - totals.logsumexp(y),
                                         totals.norm(x * z, gd::by::l1)),
                              along, out)));
  require_as_stored<std::uint8_t, float>(
      true, CALL(gd::evaluate((x - totals.mean(c.x.view, gd::where(c.mask.view))) /
                                  totals.stddev(c.x.view, gd::ddof{1}),
                              along, out)));
}

TEST_CASE("so has one whose sums share a pass") {
  require_as_stored<float, float>(
      true, CALL(gd::evaluate(
                y * (totals.sum(x * y) / totals.norm(c.x.view) / totals.norm(y)) + totals.mean(x),
                along, out)));
  // The same arrays in another order are loaded each by itself.
  require_as_stored<float, float>(
      true,
      CALL(gd::evaluate(y * (totals.sum(x * y) / totals.norm(y) - totals.norm(x)), along, out)));
  require_as_stored<double, double>(
      true, CALL(gd::evaluate((x - totals.mean(x)) / totals.mean(y * y), along, out)));
  // Of two sums of one type, the second is left to itself.
  require_as_stored<float, float>(
      true,
      CALL(gd::evaluate(x * totals.mean(square(x)) - totals.sum(x * y) / totals.mean(square(y)),
                        along, out)));
}

TEST_CASE("totals nest, and have masks and policies of their own") {
  require_as_stored<float, float>(
      true,
      CALL(gd::evaluate(
          x - totals.mean(x - totals.amin(y), gd::where(x > totals.mean(x)), gd::guard{0, 7}) +
              totals.sum(x, gd::exact),
          along, out, gd::where(y > 1))));
}

TEST_CASE("reductions and row operations read totals") {
  require_as_stored<float, float>(
      false, CALL(gd::mean(c.x.view, along, out,
                           gd::where(abs(x - totals.mean(x)) <= 1.5 * totals.stddev(x)))));
  require_as_stored<double, double>(
      false, CALL(gd::weighted_mean(x - totals.mean(y), exp(y - totals.amax(y)), along, out)));
  require_as_stored<float, float>(
      true, CALL(gd::softmax(x / totals.variance(y), along, out, gd::where(c.mask.view))));
  // The formula stays in float, and the layer works in double.
  require_as_stored<float, float>(
      true, CALL(gd::rms_norm(x - totals.mean(x), along, out, gd::affine(gd::cast<double>(z)))));
}

TEST_CASE("a formula of totals alone has the forms of sum") {
  const std::vector<float> numbers{3, 4, 0, 0, 1, 0}, others{4, 3, 1, 1, -2, 0};
  const auto x = gd::lazy(gd::view_of(numbers).reshape({3, 2})),
             y = gd::lazy(gd::view_of(others).reshape({3, 2}));
  const auto cosine = gd::quotient(row::sum(x * y), row::norm(x) * row::norm(y), gd::guard{});
  const auto cosines = gd::evaluate(cosine, gd::axes{-1});
  REQUIRE(cosines.shape() == gd::dims{3});
  REQUIRE(values(cosines) == list{24.0F / 25, 0, -1});
  REQUIRE(gd::evaluate(cosine, gd::axes{-1}, gd::keep_dims).shape() == gd::dims{3, 1});
  REQUIRE(values(gd::evaluate(row::amax(x) > 2, gd::axes{-1})) == list{1, 0, 0});
}

TEST_CASE("the argument of a total is broadcast to the call's shape") {
  const std::vector<float> column{1, 2}, line{10, 20, 30};
  const auto c = gd::lazy(gd::view_of(column).unsqueeze(1));
  REQUIRE(values(gd::evaluate(row::sum(c) + line, gd::axes{-1})) == list{13, 23, 33, 16, 26, 36});
  REQUIRE(gd::sum(c * line - row::mean(c * line)) == 0);
}

TEST_CASE("a total that is written twice is made once") {
  static int calls = 0;
  struct counting {
    using policy_kind = gd::kind::guard;
    [[nodiscard]] static bool valid(float /*d*/) { return ++calls > 0; }
    [[nodiscard]] static float fallback(float a, float /*d*/) { return a; }
  };
  const std::vector<float> x(64, 2), y(64, 4);
  const auto total = [&](const auto& of, float by) {
    return row::sum(gd::quotient(of, by, counting{}));
  };
  const auto calls_in = [&](const auto& formula, float expected) {
    calls = 0;
    REQUIRE(*gd::evaluate(formula, gd::axes{0}).data() == expected);
    return calls;
  };
  const int once = calls_in(total(x, 2), 64);
  REQUIRE(calls_in(total(x, 2) + total(x, 2), 128) == once);
  REQUIRE(calls_in(total(x, 2) + total(x, 4), 96) == 2 * once);
  REQUIRE(calls_in(total(x, 2) + total(y, 2), 192) == 2 * once);
}

TEST_CASE("totals that differ only in a policy are made apart") {
  const std::vector<float> numbers{1, 3, 8};
  const auto x = gd::lazy(numbers);
  const auto of = [](const auto& formula) { return *gd::evaluate(formula, gd::axes{0}).data(); };
  CHECK(of(row::variance(x, gd::ddof{1}) - row::variance(x, gd::ddof{2})) == 13 - 26);
  const auto none = gd::where(x < 0);
  CHECK(of(row::mean(x, none, gd::guard{0, 7}) - row::mean(x, none, gd::guard{0, 2})) == 5);
  CHECK(of(row::mean(x, gd::guard{0, 7}) - row::mean(x, gd::guard{3, 7})) == 4 - 7);
  CHECK(of(row::amax(x, none, gd::if_empty{7}) - row::amax(x, none, gd::if_empty{2})) == 5);
}

TEST_CASE("long rows with totals work in place and on threads") {
  generator random(27);
  gd::tensor<float> a({3, 70001});
  for (float& e : a) e = static_cast<float>(random.normal(1));
  const auto x = gd::lazy(a);
  const gd::axes last{-1};
  const auto mean = gd::mean(a, last, gd::keep_dims);
  const auto most = gd::amax(abs(x - mean), last, gd::keep_dims);
  const auto expected = gd::evaluate((x - mean) / most);
  thread_executor threads;
  gd::evaluate((x - row::mean(x)) / row::amax(abs(x - row::mean(x))), last, a,
               gd::parallel_on(threads, 2));
  REQUIRE(std::equal(a.begin(), a.end(), expected.begin()));
}

TEST_CASE("totals refuse what their functions would, before anything is written") {
  std::vector<float> numbers{1, 2, -1, -2}, out(4, 9), three(3);
  const auto x = gd::lazy(gd::view_of(numbers).reshape({2, 2}));
  const auto to = gd::view_of(out).reshape({2, 2});
  REQUIRE_THROWS_WITH(gd::evaluate(x - row::amax(x, gd::where(x > 0)), gd::axes{1}, to),
                      ContainsSubstring("an extremum of row 1 has nothing present"));
  REQUIRE_THROWS_AS(gd::evaluate(x - row::sum(three), gd::axes{1}, to), gd::shape_error);
  REQUIRE_THROWS_AS(gd::evaluate(x - row::sum(x), gd::axes{2}, to), gd::shape_error);
  REQUIRE_THROWS_AS(gd::evaluate(row::amax(to.slice(1, 0, 0)), gd::axes{1}), std::invalid_argument);
  REQUIRE(values(out) == list{9, 9, 9, 9});
}
