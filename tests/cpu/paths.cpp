#include <guardiv/guardiv.hpp>

#include "support/check.hpp"
#include "support/forced_paths.hpp"

using namespace test;

TEST_CASE("streaming, fetching ahead and threads change no bit, however short the chunks") {
  int shared = 0;
  const auto last_piece_first = [&](int pieces, gd::task work) {
    ++shared;
    while (pieces > 0) work(--pieces);
  };
  const auto threads = gd::parallel_on(last_piece_first, 5);
  generator random(21);
  for (int trial = 0; trial < 200; ++trial) {
    const reduction_case c(random);
    const scattered<float> x(c.shape, random, [&] { return random.normal(1); });
    const scattered<float> y(random.broadcastable(c.shape), random,
                             [&] { return random.normal(); });
    const gd::axes along{c.axes};
    CAPTURE(trial, c.shape, x.view.strides(), c.axes);
    const auto results = [&] {
      return std::vector{values(gd::divide(x.view, y.view, gd::guard{0.5}, threads)),
                         values(gd::sum(x.view, along, threads)),
                         values(gd::variance(x.view, along, gd::guard{}, threads)),
                         values(gd::normalize(x.view, along, threads))};
    };
    const forced_paths short_chunks(256);
    gd::detail::threshold = {.chunk = 256};
    const auto usual = results();
    const forced_paths forced;
    REQUIRE(results() == usual);
  }
  CHECK(shared > 200);
}

TEMPLATE_TEST_CASE("long rows that are read as several streams keep their bits", "", float,
                   double) {
  generator random(24);
  for (int trial = 0; trial < 40; ++trial) {
    const gd::dims shape{random.between(1, 23), random.between(60, 1500)};
    gd::tensor<TestType> x(shape), y(shape);
    for (TestType& e : x) e = static_cast<TestType>(random.normal(1));
    for (TestType& e : y) e = static_cast<TestType>(random.normal(1));
    const gd::axes along = trial % 2 == 0 ? gd::axes{1} : gd::axes{0, 1};
    CAPTURE(trial, shape);
    const auto results = [&] {
      return std::vector{values(gd::sum(x, along)), values(gd::variance(x, along)),
                         values(gd::amax(x, along)), values(gd::weighted_mean(x, y, along))};
    };
    const forced_paths short_chunks(trial % 4 < 2 ? 512 : 2048);
    const std::int64_t chunk = gd::detail::threshold.chunk;
    gd::detail::threshold = {.chunk = chunk};
    const auto usual = results();
    const forced_paths forced(chunk);
    REQUIRE(results() == usual);
  }
}

TEST_CASE("forced paths stream a small output, and cut a short row into chunks") {
  using namespace gd::detail;
  const forced_paths forced(256);
  CHECK(traffic_for(64, 64) == traffic::stream);
  CHECK(traffic_for(64, 0) == traffic::prefetch);
  int pieces = 0;
  const auto counting = [&](int count, gd::task work) {
    for (pieces = 0; pieces < count; ++pieces) work(pieces);
  };
  CHECK(gd::sum(std::vector<float>(1000, 1), gd::parallel_on(counting)) == 1000);
  CHECK(pieces == 4);
}
