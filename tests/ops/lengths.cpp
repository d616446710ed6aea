#include <guardiv/guardiv.hpp>

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <numeric>

#include "support/check.hpp"
#include "support/forced_paths.hpp"
#include "support/thread_executor.hpp"

using namespace test;

namespace {

using floats = gd::view<float>;
using counts = gd::view<const int>;

/// A function along an axis, under lengths and with none.
struct row_function {
  bool maps;
  float absent;
  std::function<void(const floats&, int axis, const floats& out, const counts&)> shortened;
  std::function<void(const floats&, const floats& out)> whole;
};

#define FUNCTION(maps, absent, name, input, ...)                                           \
  row_function {                                                                           \
    maps, absent,                                                                          \
        [](const floats& x, int axis, const floats& out, const counts& n) {                \
          gd::name(input, gd::axes{axis}, out, gd::lengths(n) __VA_OPT__(, ) __VA_ARGS__); \
        },                                                                                 \
        [](const floats& x, const floats& out) {                                           \
          gd::name(input, gd::axes{0}, out __VA_OPT__(, ) __VA_ARGS__);                    \
        }                                                                                  \
  }

/// It keeps more elements than a group has room for.
auto clipped_deviations(const floats& values) {
  const auto x = gd::cast<double>(gd::lazy(values));
  return x - gd::row::stddev(x, gd::where(x > gd::row::amin(x, gd::if_empty{0})));
}

std::vector<row_function> row_functions() {
  return {FUNCTION(true, 0, softmax, x),
          FUNCTION(true, 0, softmax, gd::lazy(x) * x),
          FUNCTION(false, 0, sum, x, gd::accumulate_in<double>),
          FUNCTION(true, -INFINITY, log_softmax, x),
          FUNCTION(true, 0, layer_norm, x),
          FUNCTION(true, 0, evaluate, gd::lazy(x) - gd::row::mean(x)),
          FUNCTION(false, 0, sum, gd::lazy(x) * x),
          FUNCTION(false, 0, mean, x, gd::where(gd::lazy(x) > 0)),
          FUNCTION(true, 0, evaluate, clipped_deviations(x)),
          FUNCTION(false, 0, mean, x, gd::exact, gd::guard{}),
          FUNCTION(false, 0, logsumexp, x),
          FUNCTION(false, 0, variance, x),
          FUNCTION(false, 0, amax, x, gd::if_empty{-1})};
}

#undef FUNCTION

/// Requires that `out` has what `f` gives for each short row alone.
void require_short_rows(const row_function& f, const floats& x, int axis, const floats& out,
                        const counts& n) {
  gd::dims kept = x.shape();
  kept[axis] = 1;
  gd::tensor<float> expected(out.shape());
  gd::fill(expected, f.absent);
  for_each_index(kept, [&](const gd::dims& i) {
    const auto start = [&](const floats& v, std::int64_t length) {
      return floats(&at(v, i), {length}, {v.strides()[axis]});
    };
    const int length = at(n, i);
    f.whole(start(x, length), start(expected.view(), f.maps ? length : 1));
  });
  require_close(
      out.shape(), [&](const gd::dims& i) { return value(at(out, i)); },
      [&](const gd::dims& i) { return at(expected.view(), i); }, nullptr);
}

}  // namespace

TEST_CASE("lengths give the bits of the short row") {
  generator random(28);
  for (const row_function& f : row_functions()) {
    for (int trial = 0; trial < 60; ++trial) {
      const int axis = static_cast<int>(random.between(0, 2));
      gd::dims shape{random.between(1, 5), random.between(1, trial % 3 == 0 ? 80 : 20),
                     random.between(1, 3)},
          kept = shape;
      shape[axis] = random.between(0, trial % 10 == 0 ? 3000 : trial % 2 == 0 ? 300 : 20);
      kept[axis] = 1;
      const scattered<float> x(shape, random, [&] { return random.normal(1); });
      const scattered<int> n(random.broadcastable(kept), random,
                             [&] { return random.between(0, shape[axis]); });
      const scattered<float> out(f.maps ? shape : kept, random);
      CAPTURE(trial, shape, axis, x.view.strides(), n.view.shape());
      f.shortened(x.view, axis, out.view, n.view);
      require_short_rows(f, x.view, axis, out.view, n.view);
      REQUIRE(out.sentinels_intact());
    }
  }
}

TEST_CASE("contiguous rows of many lengths keep their bits, through second tries too") {
  generator random(30);
  for (const row_function& f : row_functions()) {
    for (int trial = 0; trial < 12; ++trial) {
      const std::int64_t rows = random.between(2, 70),
                         extent = random.between(17, trial % 3 == 0 ? 40 : 500);
      gd::tensor<float> x({rows, extent}), out({rows, f.maps ? extent : 1});
      gd::tensor<int> n({rows, 1});
      for (std::int64_t r = 0; r < rows; ++r) {
        const double scales[] = {1, 1, 1e-30, 1e25, 5e37};
        const double scale = scales[random.between(0, trial % 2 == 0 ? 0 : 4)];
        n(r, 0) = static_cast<int>(random.between(trial < 8 ? 16 : 0, extent));
        for (std::int64_t i = 0; i < extent; ++i)
          x(r, i) = i < n(r, 0) ? static_cast<float>(scale * random.normal(1)) : NAN;
      }
      // Rows with the same elements still have lengths of their own.
      const floats given = trial == 4 ? x.view().slice(0, 0, 1).broadcast_to(x.shape()) : x.view();
      CAPTURE(trial, rows, extent);
      f.shortened(given, 1, out.view(), n.view());
      require_short_rows(f, given, 1, out.view(), n.view());
    }
  }
}

TEST_CASE("rows of bytes and of many lengths have the sums and maxima of a plain loop") {
  generator random(31);
  gd::tensor<std::uint8_t> x({50, 150}), n({50, 1});
  for (std::uint8_t& e : x) e = static_cast<std::uint8_t>(random.between(0, 255));
  for (std::uint8_t& e : n) e = static_cast<std::uint8_t>(random.between(16, 150));
  const auto sums = gd::sum(x, gd::axes{1}, gd::lengths(n));
  const auto means = gd::mean(x, gd::axes{1}, gd::lengths(n));
  const auto maxima = gd::amax(x, gd::axes{1}, gd::lengths(n));
  for (int r = 0; r < 50; ++r) {
    const std::uint8_t *first = &x(r, 0), *end = first + n(r, 0);
    const int sum = std::accumulate(first, end, 0);
    REQUIRE(sums(r) == static_cast<std::uint64_t>(sum));
    REQUIRE(means(r) == static_cast<double>(sum) / n(r, 0));
    REQUIRE(maxima(r) == *std::max_element(first, end));
  }
}

TEST_CASE("columns of any size of element have the means of a plain loop under lengths") {
  generator random(32);
  const auto check = [&]<class T>(T /*type*/) {
    gd::tensor<T> x({9, 70});
    gd::tensor<int> n({1, 70});
    for (T& e : x) e = static_cast<T>(random.between(0, 100));
    for (int& e : n) e = static_cast<int>(random.between(1, 9));
    gd::tensor<double> means({70});
    gd::mean(x, gd::axes{0}, means, gd::lengths(n));
    for (int c = 0; c < 70; ++c) {
      double sum = 0;
      for (int r = 0; r < n(0, c); ++r) sum += static_cast<double>(x(r, c));
      REQUIRE(means(c) == sum / n(0, c));
    }
  };
  check(std::uint8_t{}), check(std::int16_t{}), check(float{}), check(double{});
}

TEST_CASE("nothing beyond a length is read") {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  auto* const memory = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(memory + page, page, PROT_NONE) == 0);
  auto* const end = reinterpret_cast<float*>(memory + page);
  std::fill(end - 700, end, 1.0F);
  for (const row_function& f : row_functions()) {
    for (int n = 0; n < 300; ++n) {
      gd::tensor<float> out({f.maps ? 400 : 1}), expected(out.shape());
      f.shortened(floats(end - n, {400}), 0, out.view(), counts(&n, {}));
      f.whole(floats(end - n, {n}), expected.view().slice(0, 0, f.maps ? n : 1));
      REQUIRE((n == 0 || same(out(0), expected(0))));
      // The same after a longer row, in short rows and with a stride.
      for (const int extent : {400, 20}) {
        for (int step = 1; step <= 2 && n < extent && (extent + n) * step <= 700; ++step) {
          const int both[] = {extent, n};
          gd::tensor<float> two({2, f.maps ? extent : 1});
          const floats rows(end - (n + extent) * step, {2, extent}, {extent * step, step});
          f.shortened(rows, 1, two.view(), counts(both, {2, 1}));
          REQUIRE((n == 0 || same(two(1, 0), expected(0))));
        }
      }
    }
  }
  munmap(memory, 2 * page);
}

TEST_CASE("absent elements between present ones are not read, as far as AddressSanitizer sees") {
  generator random(33);
  for (int trial = 0; trial < 80; ++trial) {
    const int axis = trial % 2;
    const gd::dims shape{random.between(30, 100), random.between(2, 5)};
    gd::tensor<double> x(shape), sums({shape[1 - axis]}), squares(sums.shape());
    gd::tensor<int> n(axis == 0 ? gd::dims{1, shape[1]} : gd::dims{shape[0], 1});
    for (int& e : n)
      e = trial % 4 < 2 || &e == n.data() ? static_cast<int>(random.between(0, shape[axis]))
                                          : *n.data();
    gd::fill(x, 2);
    for_each_index(shape, [&](const gd::dims& i) {
      if (i[axis] >= n.data()[i[1 - axis]]) ASAN_POISON_MEMORY_REGION(&at(x.view(), i), 8);
    });
    gd::sum(x, gd::axes{axis}, sums, gd::lengths(n));
    gd::sum(gd::lazy(x) * x, gd::axes{axis}, squares, gd::lengths(n));
    ASAN_UNPOISON_MEMORY_REGION(x.data(), 8 * static_cast<std::size_t>(x.size()));
    for (int i = 0; i < n.size(); ++i)
      REQUIRE((sums(i) == 2 * n.data()[i] && squares(i) == 4 * n.data()[i]));
  }
}

TEST_CASE("nor are those between two channels of a formula, whose rows run backward") {
  gd::tensor<double> x({200, 4}), sums({200});
  gd::fill(x, 2);
  for (int i = 0; i < x.size(); i += 2) ASAN_POISON_MEMORY_REGION(x.data() + i, 8);
  const int length = 1;
  gd::sum(gd::lazy(x.view().slice(1, 1, -1, -1)) * x.view().slice(1, 3, 1, -1), gd::axes{1}, sums,
          gd::lengths(gd::view(&length, {})));
  ASAN_UNPOISON_MEMORY_REGION(x.data(), 8 * static_cast<std::size_t>(x.size()));
  REQUIRE(values(sums) == std::vector(200, 4.0));
}

TEST_CASE("a formula of six arrays takes no heap under lengths") {
  gd::tensor<double> x({9, 40}), out({40});
  gd::tensor<int> n({1, 40});
  gd::fill(x, 1);
  for (int i = 0; i < 40; ++i) n(0, i) = 1 + i % 9;
  const auto squares = gd::lazy(x) * x;
  REQUIRE(allocated_bytes([&] {
            gd::sum(squares + squares - squares, gd::axes{0}, out, gd::lengths(n));
          }) == 0);
  REQUIRE(values(out) == values(n));
}

TEST_CASE("lengths 1, 2, 3 are a causal mask, in place and on threads too") {
  generator random(29);
  gd::tensor<float> x({5, 200, 200});
  for (float& e : x) e = static_cast<float>(random.normal());
  gd::tensor<std::uint8_t> n({200, 1}), keys({200});
  for (std::uint8_t i = 0; i < 200; ++i) n(i, 0) = i + 1, keys(i) = i;
  const auto expected = gd::softmax(x, gd::axes{-1}, gd::where(gd::lazy(keys) < n));
  thread_executor threads;
  gd::softmax(x, gd::axes{-1}, x, gd::lengths(n), gd::parallel_on(threads, 3));
  REQUIRE(std::equal(x.begin(), x.end(), expected.begin()));
}

TEST_CASE("threads may share rows of which one ends before their part") {
  const forced_paths forced(2560);
  gd::tensor<float> x({2, 4000}), out(x.shape()), expected(x.shape());
  std::iota(x.begin(), x.end(), 0.0F);
  const std::vector n{2560, 1};
  const auto centred = gd::lazy(x) - gd::row::mean(x);
  thread_executor threads;
  const auto lengths = gd::lengths(gd::view(n.data(), {2, 1}));
  gd::softmax(centred, gd::axes{-1}, expected, lengths);
  gd::softmax(centred, gd::axes{-1}, out, lengths, gd::parallel_on(threads, 3));
  REQUIRE(values(out) == values(expected));
}

TEST_CASE("an unsigned length keeps its highest bit") {
  const std::vector<float> ones(255, 1);
  const std::uint8_t bytes[] = {200};
  CHECK(gd::sum(ones, gd::lengths(bytes)) == 200);
  const std::uint64_t huge[] = {gd::limits<std::uint64_t>::max()};
  CHECK_THROWS_AS(gd::sum(ones, gd::lengths(huge)), std::out_of_range);
}

TEST_CASE("lengths that do not fit are refused by name before anything is written") {
  gd::tensor<float> x({3, 4}), out({3, 4}), three({3});
  gd::fill(out, 9), gd::fill(three, 9);
  const gd::axes last{-1};
  int n[] = {1, 0, 5};
  const auto lengths = gd::lengths(gd::view(n, {3, 1}));
  REQUIRE_THROWS_AS(gd::softmax(x, last, out, lengths), std::out_of_range);
  n[2] = -1;
  REQUIRE_THROWS_WITH(gd::softmax(x, last, out, lengths),
                      ContainsSubstring("softmax: length -1 does not fit an axis of extent 4"));
  n[2] = 0;
  REQUIRE_THROWS_WITH(gd::softmax(x, last, out, gd::lengths(n)),
                      ContainsSubstring("lengths of shape (3) do not broadcast to (3, 1)"));
  REQUIRE_THROWS_WITH(gd::softmax(x, out, lengths), ContainsSubstring("exactly one axis"));
  REQUIRE_THROWS_WITH(gd::amax(x, last, three, lengths), ContainsSubstring("output 1 are absent"));
  REQUIRE(refused_index([&] { gd::mean(x, last, three, lengths, gd::checked{}); }) == 1);
  REQUIRE(refused_index(
              [&] { gd::variance(x, last, three, lengths, gd::checked{}, gd::ddof{1}); }) == 0);
  REQUIRE((gd::amin(out) == 9 && gd::amin(three) == 9));
}
