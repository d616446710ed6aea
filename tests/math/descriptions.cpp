// One new operation of each kind, each with more operands than any of the library's own.

#include <guardiv/math/sum.hpp>
#include <guardiv/ops/call_forms.hpp>

#include "support/reduction.hpp"

using namespace test;

namespace guardiv::detail {
namespace {

/// (a + b + c + d + e) · gain + bias.
struct mix {
  using compute = float;
  using inputs = types<float, float, per_row<float>, float, float, float, per_row<float>>;
  using outputs = types<float>;

  template <class V>
  V operator()(V a, V b, V gain, V c, V d, V e, V bias) const {
    return (a + b + c + d + e) * gain + bias;
  }
};

/// Σx · Σxy - Σxyz.
struct three_sums : accumulator_defaults, program {
  using compute = double;
  using inputs = types<double, double, double>;
  using field = double;
  static constexpr int fields = 3;

  static state<double, 3> identity() { return {}; }

  template <class S, class Block>
  static S step(const S& s, const Block& b) {
    const auto terms = [&](int i) {
      const auto xy = b.value(i) * b.template input<1>(i);
      return S{{b.value(i), xy, xy * b.template input<2>(i)}};
    };
    return b.fold(s, terms, plus{});
  }

  template <class S>
  static S merge(const S& s, const S& other) {
    return plus{}(s, other);
  }

  template <class Rows>
  void operator()(const Rows& rows) const {
    const auto sums = rows.fold(*this);
    rows.template store<double>([](auto x, auto xy, auto xyz) { return x * xy - xyz; },
                                sums.field(0), sums.field(1), sums.field(2));
  }
};

/// Each element less the sum of its row.
struct less_total : program {
  using inputs = types<float>;

  struct less : row_map<float, float, float, 1> {
    auto operator()(auto x, auto total) const { return x - total; }
  };

  template <class Rows>
  void operator()(const Rows& rows) const {
    const auto sums = rows.fold(floating_sum<float, float, value_terms>{});
    rows.map(less{}, rows.template each<float>([](auto x) { return x; }, sums[0]));
  }
};

struct without_merge : three_sums {
  static void merge() {}
};

struct without_call : mix {
  void operator()() const {}
};

static_assert(map_description<mix> && accumulator<three_sums>);
static_assert(!accumulator<without_merge> && !map_description<without_call>);

}  // namespace
}  // namespace guardiv::detail

namespace detail = gd::detail;

TEST_CASE("a map takes seven inputs of any layout, all of which may overlap its output") {
  generator random(1);
  const auto whole = [&] { return random.between(-9, 9); };
  for (int trial = 0; trial < 100; ++trial) {
    const gd::dims shape = random.shape();
    const scattered<float> out(shape, random, whole);
    if (out.view.size() == 0) continue;
    const scattered<std::int8_t> a(random.broadcastable(shape), random, whole);
    const scattered<float> gain(random.broadcastable(shape), random, whole);
    const scattered<std::int8_t> bias(random.broadcastable(shape), random, whole);
    const gd::view<float> back =
        shape.empty() ? out.view : out.view.slice(-1, shape[shape.size() - 1] - 1, -1, -1);
    const scattered<float> expected(shape, random);
    for_each_index(shape, [&](const gd::dims& i) {
      at(expected.view, i) =
          (static_cast<float>(at(a.view, i)) + 3 * at(back, i) + at(out.view, i)) *
              at(gain.view, i) +
          static_cast<float>(at(bias.view, i));
    });
    using detail::operand_of;
    detail::run_map(detail::mix{}, {}, shape, operand_of(out.view), operand_of(a.view),
                    operand_of(back), operand_of(gain.view), operand_of(back), operand_of(back),
                    operand_of(out.view), operand_of(bias.view));
    require_elements(
        out, [&](const gd::dims& i) { return at(expected.view, i); },
        [](const gd::dims&) { return 0; });
  }
}

TEST_CASE("a reduction takes three inputs into three sums") {
  require_reduction<std::int8_t, double>(
      100, [](generator& random) { return static_cast<std::int8_t>(random.between(-9, 9)); },
      [](const std::vector<real>& x) {
        return expectation{
            total(x, [](real e) { return e; }) * total(x, [](real e) { return e * e; }) -
                total(x, [](real e) { return e * e * e; }),
            0};
      },
      [](const auto& x, const gd::axes& along, const auto& out) {
        auto call = detail::reduction_call<double>("test", x, along, out);
        const detail::argument<gd::view<std::int8_t>, std::int8_t> again("test", x);
        call.run(detail::three_sums{}, again, again);
      });
}

TEST_CASE("a row operation maps each row with what its reduction found") {
  const float numbers[] = {1, 2, 3, 10, 20, 30};
  const auto along = [x = gd::view(numbers, {2, 3})](const gd::axes& list) {
    auto call = detail::row_call<float>("test", x, list);
    call.run(detail::less_total{});
    return values(call.result());
  };
  CHECK(along(gd::axes{1}) == list{-5, -4, -3, -50, -40, -30});
  CHECK(along(gd::axes{0}) == list{-10, -20, -30, -1, -2, -3});
}
