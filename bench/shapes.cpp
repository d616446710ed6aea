// Times calls of random functions, types, shapes, axes and layouts against plain loops, and prints
// the worst. Usage: shapes SEED [CASES]

#include <guardiv/guardiv.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <sstream>

#include "machine.hpp"

namespace bench {
namespace {

using std::int64_t;
using four = std::array<int64_t, 4>;

/// The array of a case, with its axes from the outermost in memory to the innermost. Leading ones
/// that it lacks have extent 1.
struct problem {
  four extents{1, 1, 1, 1};
  four strides{};
  /// Of the outputs, which lie in the same order, and of a dense array of the whole shape.
  four out_strides{};
  four dense_strides{};
  int64_t memory = 1;
  int64_t outputs = 1;
  int64_t size = 1;
  /// The axis in memory of each of the caller's.
  std::vector<std::size_t> order;
  gd::dims axes;

  explicit problem(std::mt19937_64& random) {
    const std::size_t rank = 1 + random() % 4;
    const auto draw = [&](double low, double high) {
      return std::exp2(std::uniform_real_distribution(low, high)(random));
    };
    do {
      for (std::size_t i = 4 - rank; i < 4; ++i)
        extents[i] = static_cast<int64_t>(draw(1, rank == 1 ? 18 : 11));
      size = extents[0] * extents[1] * extents[2] * extents[3];
    } while (size < 1024 || size > 1 << 18);
    order.resize(rank);
    std::iota(order.begin(), order.end(), 4 - rank);
    if (random() % 3 == 0) std::reverse(order.begin(), order.end());
    const std::uint64_t chosen = 1 + random() % ((1U << rank) - 1);
    const bool crop = random() % 4 == 0;
    std::array<bool, 4> reduced{};
    for (std::size_t i = 0; i < rank; ++i) {
      reduced[order[i]] = (chosen >> i & 1) != 0;
      if (reduced[order[i]]) axes.push_back(static_cast<int64_t>(i));
    }
    int64_t packed = 1;
    for (std::size_t i = 4; i-- > 4 - rank; packed *= extents[i]) {
      strides[i] = memory;
      dense_strides[i] = packed;
      memory *= extents[i] + static_cast<int64_t>(crop ? random() % 4 : 0);
      out_strides[i] = reduced[i] ? 0 : outputs;
      outputs *= reduced[i] ? 1 : extents[i];
    }
  }

  template <class T>
  gd::view<T> view(T* data, const four& steps) const {
    gd::dims shape;
    gd::dims own;
    for (const std::size_t i : order) {
      shape.push_back(steps[i] == 0 ? 1 : extents[i]);
      own.push_back(steps[i]);
    }
    return {data, shape, own};
  }

  /// Calls `row(at, out, dense)` with the offsets of each innermost row.
  template <class Row>
  void for_each_row(const Row& row) const {
    for (int64_t i = 0; i < extents[0]; ++i) {
      for (int64_t j = 0; j < extents[1]; ++j) {
        for (int64_t k = 0; k < extents[2]; ++k) {
          const auto offset = [&](const four& s) { return i * s[0] + j * s[1] + k * s[2]; };
          row(offset(strides), offset(out_strides), offset(dense_strides));
        }
      }
    }
  }

  /// The loop that one would write: in the order of memory, with `out[i] = step(out[i], x, i)`
  /// innermost.
  template <class T, class Out, class Step>
  void reduce(const T* x, Out* out, Out start, Step step) const {
    std::fill_n(out, outputs, start);
    for_each_row([=, n = extents[3], along = out_strides[3] == 0](int64_t at, int64_t to, int64_t) {
      if (along) {
        Out total = out[to];
        for (int64_t c = 0; c < n; ++c) total = step(total, x[at + c], to);
        out[to] = total;
      } else {
        for (int64_t c = 0; c < n; ++c) out[to + c] = step(out[to + c], x[at + c], to + c);
      }
    });
  }

  template <class T, class F>
  void divide(const T* x, const F* by, F* out) const {
    for_each_row(
        [=, n = extents[3], along = out_strides[3] == 0](int64_t at, int64_t of, int64_t to) {
          const F d = by[of];
          for (int64_t c = 0; along && c < n; ++c) out[to + c] = static_cast<F>(x[at + c]) / d;
          for (int64_t c = 0; !along && c < n; ++c)
            out[to + c] = static_cast<F>(x[at + c]) / by[of + c];
        });
  }
};

struct outcome {
  double ratio;
  std::string name;
};

template <class T>
outcome run(const char* type, std::mt19937_64& random) {
  using F = std::conditional_t<std::is_same_v<T, float>, float, double>;
  using Sum = std::conditional_t<std::is_floating_point_v<T>, T,
                                 std::conditional_t<std::is_signed_v<T>, int64_t, std::uint64_t>>;
  const problem p(random);
  gd::tensor<T> data({p.memory});
  for (T& e : data) e = static_cast<T>(1 + static_cast<double>(random() % 9900) / 100);
  gd::tensor<Sum> sums({p.outputs});
  gd::tensor<T> greatest({p.outputs});
  gd::tensor<F> first({p.outputs});
  gd::tensor<F> second({p.outputs});
  gd::tensor<F> whole({p.size});
  gd::fill(first, 3);
  const T* const at = data.data();
  F* const a = first.data();
  F* const b = second.data();
  const auto x = p.view(at, p.strides);
  const auto to_sums = p.view(sums.data(), p.out_strides);
  const auto to_greatest = p.view(greatest.data(), p.out_strides);
  const auto to_first = p.view(a, p.out_strides);
  const auto to_whole = p.view(whole.data(), p.dense_strides);
  const gd::axes axes(p.axes);
  const F count = static_cast<F>(p.size) / static_cast<F>(p.outputs);
  const auto each = [&](F* values, auto f) {
    std::transform(values, values + p.outputs, values, f);
  };
  const auto add = [](auto total, T e, int64_t) { return total + e; };
  const auto means = [&] {
    p.reduce(at, sums.data(), Sum{0}, add);
    std::transform(sums.begin(), sums.end(), a, [=](Sum s) { return static_cast<F>(s) / count; });
  };
  const auto norms = [&] {
    p.reduce(at, a, F{0}, [](F total, F e, int64_t) { return total + e * e; });
    each(a, [](F s) { return std::sqrt(s); });
  };
  const auto variances = [&] {
    means();
    p.reduce(at, b, F{0}, [=](F total, F e, int64_t i) { return total + (e - a[i]) * (e - a[i]); });
    each(b, [=](F s) { return s / count; });
  };
  const auto maxima = [&] {
    p.reduce(at, greatest.data(), gd::limits<T>::lowest(),
             [](T most, T e, int64_t) { return std::max(most, e); });
  };
  const std::tuple<const char*, work, work> functions[] = {
      {"sum", [&] { gd::sum(x, axes, to_sums); }, [&] { p.reduce(at, sums.data(), Sum{0}, add); }},
      {"mean", [&] { gd::mean(x, axes, to_first); }, means},
      {"amax", [&] { gd::amax(x, axes, to_greatest); }, maxima},
      {"norm", [&] { gd::norm(x, axes, to_first); }, norms},
      {"variance", [&] { gd::variance(x, axes, to_first); }, variances},
      {"normalize", [&] { gd::normalize(x, axes, to_whole); },
       [&] { norms(), p.divide(at, a, whole.data()); }},
      {"divide", [&] { gd::divide(x, to_first, to_whole, gd::guard{}); },
       [&] { p.divide(at, a, whole.data()); }}};
  const auto& [name, ours, plain] = functions[random() % std::size(functions)];

  std::vector<double> times[2];
  const int calls = calls_per_turn(ours) / 4 + 1;
  for (int turn = 0; turn < 9; ++turn) {
    times[0].push_back(seconds_per_call(ours, calls));
    times[1].push_back(seconds_per_call(plain, calls));
  }
  std::ostringstream text;
  text << name << " of " << type << ' ' << x.shape() << ", strides " << x.strides() << ", axes "
       << p.axes << ", " << std::lround(best(times[0]) * 1e9) << " ns";
  return {best(times[1]) / best(times[0]), text.str()};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) throw std::invalid_argument("usage: shapes SEED [CASES]");
  std::mt19937_64 random(std::stoull(argv[1]));
  std::vector<bench::outcome> all(std::max(argc > 2 ? std::stoul(argv[2]) : 300, 1UL));
  for (bench::outcome& next : all) {
    const std::uint64_t type = random() % 5;
    next = type < 2    ? bench::run<float>("float", random)
           : type == 2 ? bench::run<double>("double", random)
           : type == 3 ? bench::run<std::uint8_t>("uint8", random)
                       : bench::run<std::int32_t>("int32", random);
  }
  std::ranges::sort(all, {}, &bench::outcome::ratio);
  const auto under = [&](double limit) {
    return std::ranges::count_if(all, [=](const auto& o) { return o.ratio < limit; });
  };
  std::printf("A plain loop's time over guardiv's, on %s. The worst:\n", gd::active_isa());
  for (std::size_t i = 0; i < std::min<std::size_t>(all.size(), 25); ++i)
    std::printf("%5.2f  %s\n", all[i].ratio, all[i].name.c_str());
  std::printf("Of %zu cases the median is %.2f; %td are under 1, and %td under 0.7.\n", all.size(),
              all[all.size() / 2].ratio, under(1), under(0.7));
} catch (const std::exception& error) {
  std::fprintf(stderr, "shapes: %s\n", error.what());
  return 1;
}
