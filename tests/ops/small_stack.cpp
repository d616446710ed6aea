#include <guardiv/guardiv.hpp>

#include <pthread.h>

#include "support/check.hpp"

using namespace test;

namespace {

/// The stack that the docs promise is enough. AddressSanitizer pads every variable.
#if !defined(__has_feature)
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr std::size_t stack_bytes = 1 << 20;
#elif defined(__OPTIMIZE__)
constexpr std::size_t stack_bytes = 64 << 10;
#else
constexpr std::size_t stack_bytes = 256 << 10;
#endif

void on_small_stack(std::function<void()> call) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread{};
  const auto run = [](void* work) -> void* {
    (*static_cast<std::function<void()>*>(work))();
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, run, &call) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

/// The sum of arrays of these types, of which the first has the whole shape. Each has small whole
/// numbers in a random layout.
template <class First, class... Rest>
struct random_sum {
  random_sum(const gd::dims& shape, generator& random)
      : first(shape, random, [&] { return random.between(0, 3); }),
        rest{scattered<Rest>(random.broadcastable(shape), random,
                             [&] { return random.between(0, 3); })...} {}

  [[nodiscard]] auto formula() const {
    return std::apply([&](const auto&... x) { return (gd::lazy(first.view) + ... + x.view); },
                      rest);
  }

  scattered<First> first;
  std::tuple<scattered<Rest>...> rest;
};

struct squares {
  using policy_kind = gd::kind::reduction;
  static double identity() { return 0; }
  static double step(double sum, double x) { return sum + x * x; }
  static double merge(double a, double b) { return a + b; }
  static double finish(double sum, std::int64_t /*count*/) { return sum; }
};

/// Each function of the formulas, on a small stack, against the same of their stored values.
template <class Values, class Condition>
void require_every_function(int trials) {
  generator random(22);
  for (int trial = 0; trial < trials; ++trial) {
    const reduction_case c(random);
    if (c.axes.size() != 1 || gd::tensor<float>(c.shape).size() == 0) continue;
    CAPTURE(trial, c.shape, c.axes);
    const Values made(c.shape, random);
    const Condition tested(c.shape, random);
    const auto x = made.formula();
    const auto mask = gd::where(tested.formula() != 3);
    const auto stored = gd::evaluate(x);
    gd::tensor<std::uint8_t> stored_mask(c.shape);
    gd::evaluate(gd::select(tested.formula() != 3, 1, 0), stored_mask);
    using T = typename decltype(stored)::value_type;
    const gd::axes along{c.axes};
    const auto require = [&](const char* name, const gd::dims& shape, const auto& call) {
      CAPTURE(name);
      gd::tensor<T> actual(shape), expected(shape);
      on_small_stack([&] { call(x, actual, mask); });
      call(stored, expected, gd::where(stored_mask));
      require_close(
          shape, [&](const gd::dims& i) { return at(actual.view(), i); },
          [&](const gd::dims& i) { return at(expected.view(), i); });
    };
#define REQUIRE_CALL(shape, call) \
  require(#call, shape,           \
          [&](const auto& v, gd::tensor<T>& out, [[maybe_unused]] const auto& m) { call; })
    gd::tensor<T> second(c.out_shape);
    gd::tensor<std::int64_t> positions(c.out_shape);
    REQUIRE_CALL(c.shape, gd::evaluate(v, out));
    REQUIRE_CALL(c.shape, gd::divide(v, v, out, gd::guard{}));
    REQUIRE_CALL(c.out_shape, gd::sum(v, along, out, m));
    REQUIRE_CALL(c.out_shape, gd::mean(v, along, out, m, gd::exact));
    REQUIRE_CALL(c.out_shape, gd::prod(v, along, out, m));
    REQUIRE_CALL(c.out_shape, gd::norm(v, along, out, m));
    REQUIRE_CALL(c.out_shape, gd::stddev(v, along, out, m));
    REQUIRE_CALL(c.out_shape, gd::moments(v, along, out, second, m));
    REQUIRE_CALL(c.out_shape, gd::weighted_mean(v, v, along, out, m));
    REQUIRE_CALL(c.out_shape, gd::logsumexp(v, along, out, m));
    REQUIRE_CALL(c.out_shape, gd::amax(v, along, out, m, gd::if_empty{0}));
    REQUIRE_CALL(c.out_shape, gd::minmax(v, along, out, second, m, gd::if_empty{0}));
    REQUIRE_CALL(c.out_shape, (gd::argmin(v, along, positions, m, gd::if_empty{0}),
                               gd::evaluate(positions, out)));
    REQUIRE_CALL(c.out_shape, gd::reduce(v, along, out, m, squares{}));
    REQUIRE_CALL(c.shape, gd::normalize(v, along, out, m));
    REQUIRE_CALL(c.shape, gd::standardize(v, along, out, m));
    REQUIRE_CALL(c.shape, gd::layer_norm(v, along, out, m));
    const auto affine = gd::affine(x, x);
    REQUIRE_CALL(c.shape, gd::rms_norm(v, along, out, m, affine));
    REQUIRE_CALL(c.shape, gd::softmax(v, along, out, m));
    REQUIRE_CALL(c.shape, gd::log_softmax(v, along, out, m));
    gd::tensor<std::int8_t> levels(c.shape);
    REQUIRE_CALL(c.out_shape, gd::quantize(v, along, levels, out, m));
    const auto window = random.between(1, 150);
    REQUIRE_CALL(c.shape, gd::moving_mean(v, along, window, out, m));
    gd::tensor<int> places(c.shape);
    REQUIRE_CALL(c.shape, gd::top_k(v, along, out, places));
    const std::initializer_list<double> taps{1, 2, 1};
    REQUIRE_CALL(c.shape, gd::filter(v, along, taps, out));
    const scattered<std::int64_t> labels({c.shape[0]}, random,
                                         [&] { return random.between(-1, 2); });
    gd::dims groups = c.shape;
    groups[0] = 3;
    REQUIRE_CALL(groups, gd::group_mean(v, labels.view, out, m));
#undef REQUIRE_CALL
  }
}

}  // namespace

TEST_CASE("every function takes formulas and masks of 16 arrays on a small stack") {
  using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::uint16_t, std::uint8_t;
  using many = random_sum<double, float, gd::half, int64_t, uint8_t, double, int32_t, gd::bfloat16,
                          double, int16_t, double, float, uint16_t, double, int8_t, double>;
  require_every_function<many, many>(120);
}

TEST_CASE("and those whose working memory is on the stack too") {
  require_every_function<random_sum<std::uint8_t, double, gd::half>,
                         random_sum<std::int64_t, double, float>>(200);
}

TEST_CASE("and six arrays under lengths") {
  generator random(23);
  for (int trial = 0; trial < 40; ++trial) {
    const gd::dims shape{random.between(1, 60), random.between(1, 300)};
    const random_sum<double, float, std::uint8_t> made(shape, random);
    const auto x = made.formula() * made.formula();
    const scattered<int> n({shape[0], 1}, random, [&] { return random.between(0, shape[1]); });
    const auto lengths = gd::lengths(n.view);
    gd::tensor<double> out(shape);
    on_small_stack([&] { gd::softmax(x, gd::axes{1}, out, lengths); });
    REQUIRE(values(out) == values(gd::softmax(gd::evaluate(x), gd::axes{1}, lengths)));
  }
}
