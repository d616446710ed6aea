// Prints the instruction set, then a hash of the results for each function, element type and
// shape. Every build must print those of hashes.txt. The argument is a number of threads.

// The macros of Windows' headers must not break guardiv's, nor guardiv break those that follow it.
#if defined(_WIN32)
#include <windows.h>
#endif

#include <guardiv/guardiv.hpp>

#if defined(_WIN32)
#include <intrin.h>
#endif

#if !defined(__wasm__)
#include <pthread.h>

#include "../support/thread_executor.hpp"
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {

std::map<std::string, std::uint64_t> hashes;

/// The element type and the shape of the input that is being run, as the end of a key.
std::string input;

template <class Range>
void record(const char* name, const Range& result) {
  using T = typename Range::value_type;
  std::uint64_t& hash = hashes[name + input];
  for (T x : result) {
    if constexpr (!std::is_integral_v<T>) {
      if (gd::detail::is_nan(x)) x = gd::limits<T>::quiet_nan();
    }
    hash = (hash ^ gd::detail::bit_cast<gd::detail::uint_like<T>>(x)) * 0x9E3779B97F4A7C15 +
           (hash >> 31);
  }
}

/// Made of integers alone, so that no compiler can round them differently.
template <class T>
gd::tensor<T> noise(std::int64_t count, bool specials) {
  gd::tensor<T> values({count});
  std::uint64_t state = 1;
  for (T& x : values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    const std::int64_t bits = static_cast<std::int64_t>(state) >> (state >> 20) % 8;
    if constexpr (std::is_integral_v<T>) {
      x = static_cast<T>(bits >> (64 - 8 * sizeof(T)));
    } else {
      const T odd[] = {T(0), -T(0), gd::limits<T>::max(), gd::limits<T>::denorm_min(),
                       gd::limits<T>::quiet_nan()};
      const std::uint64_t pick = (state >> 30) % 256;
      x = specials && pick < 5 ? odd[pick] : T(static_cast<double>(bits >> 11) * 0x1p-50);
    }
  }
  return values;
}

struct arrangement {
  gd::dims shape;
  gd::dims strides;
  std::int64_t origin;
};

const arrangement small[] = {{{7, 211}, {211, 1}, 1}, {{150, 3}, {3, 1}, 0},
                             {{37, 41}, {1, 37}, 3},  {{5, 300}, {-700, 2}, 2800},
                             {{40, 10}, {13, -1}, 9}, {{43, 11}, {11, 1}, 2},
                             {{2, 33000}, {0, 1}, 5}};
// Large enough for seven threads.
const arrangement large[] = {{{1100, 700}, {700, 1}, 0}, {{250000, 3}, {3, 1}, 0}};

template <class T, class Threads>
void run_common(const gd::view<T>& x, const Threads& threads) {
  const gd::guard guard{0.25, 3};
  record("divide", gd::divide(x, x.slice(1, x.shape()[1] - 1, -1, -1), guard, threads));
  record("divide", gd::divide(x, x.slice(0, 1, 2), guard, threads));
  record("divide", gd::divide(x, x.slice(1, 1, 2), guard, threads));
  for (const gd::axes& along : {gd::axes{0}, gd::axes{1}, gd::axes{0, 1}}) {
    record("mean", gd::mean(x, along, threads));
    if constexpr (sizeof(T) < 8) record("sum", gd::sum(x, along, threads));
  }
}

/// Weighs the bits of each element by its position. The sum wraps, so no order changes it.
struct checksum {
  using policy_kind = gd::kind::reduction;
  static std::uint32_t identity() { return 0; }
  static std::uint32_t step(std::uint32_t sum, float x, std::int64_t position) {
    return sum + std::bit_cast<std::uint32_t>(x) * static_cast<std::uint32_t>(position + 1);
  }
  static std::uint32_t merge(std::uint32_t a, std::uint32_t b) { return a + b; }
  static std::uint32_t finish(std::uint32_t sum, std::int64_t /*count*/) { return sum; }
};

/// The functions and policies that one element type is enough for.
template <class Threads>
void run_floats(const gd::view<float>& x, const Threads& threads) {
  const auto row = x.slice(0, 1, 2);
  record("clamped", gd::divide(x, row, gd::clamped{0.25}, threads));
  record("mark_nan", gd::reciprocal(x, gd::mark_nan{0.25}, threads));
  record("checked", gd::divide(x, 3, gd::checked{}, threads));
  gd::tensor<float> out(x.shape());
  gd::fill(out, 0.1);
  record("fill", out);
  const std::array tables{gd::weight_table::filter(x.shape()[0], {-1, 0, 1}, gd::taps::raw),
                          gd::weight_table::resample(x.shape()[1], 3, gd::kernels::cubic)};
  gd::tensor<float> narrow({x.shape()[0], 3});
  gd::apply_weights(x, gd::axes{0, 1}, tables, narrow, threads);
  record("apply_weights", narrow);
  gd::resample(x, gd::axes{1}, narrow, gd::kernels::cubic, gd::skip_nan, threads);
  record("resample", narrow);
  gd::tensor<float> by_column({x.shape()[0], 1});
  gd::divide_backward(x, x, x.slice(1, 1, 2), gd::none, by_column, gd::guard{}, threads);
  record("divide_backward", by_column);
  for (const gd::axes& along : {gd::axes{0}, gd::axes{1}}) {
    record("reduce", gd::reduce(x, along, checksum{}, threads));
    record("norm", gd::norm(x, along, gd::by::l1, threads));
    record("normalize", gd::normalize(x, along, gd::by::max, gd::skip_nan, threads));
    record("accumulate_in", gd::sum(x, along, gd::accumulate_in<double>, threads));
  }
}

/// Formulas, masks, the layers of a model, and averages by group and by window.
// The frames of the functions that follow would not fit the small stack together.

template <class Threads>
[[gnu::noinline]] void run_formulas(const gd::view<float>& x, const Threads& threads) {
  const auto row = x.slice(0, 1, 2);
  const auto a = gd::lazy(x);
  gd::tensor<float> out(x.shape());
  gd::divide(a * row - x, gd::sqrt(gd::abs(a)) + row, out, gd::guard{0.25}, threads);
  record("formula", out);
  for (const gd::axes& along : {gd::axes{0}, gd::axes{1}})
    record("formula", gd::sum(gd::select(a > 1, a * row + 1, gd::min(a, row)), along, threads));
}

template <class Threads>
[[gnu::noinline]] void run_totals(const gd::view<float>& x, const Threads& threads) {
  const auto a = gd::lazy(x);
  gd::tensor<float> out(x.shape());
  gd::evaluate(tanh(a) * exp(a - gd::row::mean(a)) + log(abs(a)), gd::axes{1}, out, threads);
  record("totals", out);
}

template <class Threads>
[[gnu::noinline]] void run_layers(const gd::view<float>& x, const Threads& threads) {
  const auto row = x.slice(0, 1, 2);
  const auto a = gd::lazy(x);
  gd::tensor<float> out(x.shape());
  gd::filter(x, gd::axes{1}, {1, 3, 7, 2}, out, gd::border::reflect, threads);
  record("border", out);
  for (const int axis : {0, 1}) {
    const gd::axes along{axis};
    record("where", gd::mean(x, along, gd::where(a < 2), threads));
    record("layer_norm", gd::layer_norm(x, along, gd::affine(row, row), threads));
    record("rms_norm", gd::rms_norm(x, along, gd::affine(row), threads));
    record("softmax", gd::softmax(x, along, threads));
    record("log_softmax", gd::log_softmax(x, along, threads));
    record("logsumexp", gd::logsumexp(x, along, threads));
    record("stddev", gd::stddev(x, along, threads));
    gd::moving_mean(x, axis, 7, out, threads);
    record("moving_mean", out);
    gd::tensor<float> first({x.shape()[1 - axis]}), second(first.shape());
    const auto record_both = [&](const char* name) { record(name, first), record(name, second); };
    gd::moments(x, along, first, second, threads);
    record_both("moments");
    gd::minmax(x, along, first, second, threads);
    record_both("minmax");
    gd::tensor<std::int8_t> bytes(x.shape());
    gd::tensor<gd::float8_e4m3> eighths(x.shape());
    gd::quantize(x, along, bytes, first, threads);
    gd::quantize(x, along, eighths, second, threads);
    record("quantize", bytes), record("quantize", eighths), record_both("quantize");
  }
  gd::tensor<float> best({x.shape()[0], 2});
  gd::tensor<std::int32_t> positions(best.shape());
  gd::top_k(x, 1, best, positions, threads);
  record("top_k", best), record("top_k", positions);
  gd::tensor<float> groups({256, x.shape()[1]});
  gd::group_mean(x, noise<std::uint8_t>(x.shape()[0], false), groups, threads);
  record("group_mean", groups);
}

template <class T, class Threads>
[[gnu::noinline]] void run_series(const gd::view<T>& x, const Threads& threads) {
  gd::tensor<T> out(x.shape()), groups({256, x.shape()[1]});
  for (const int axis : {0, 1}) {
    gd::moving_stddev(x, axis, 7, out, threads);
    record("moving_stddev", out);
    gd::cumsum(x, axis, out, threads);
    record("cumsum", out);
    gd::ewm_mean(x, axis, 0.1, out, gd::skip_nan, threads);
    record("ewm_mean", out);
    // Only the products of larger numbers may be fused.
    gd::evaluate(gd::lazy(x) * (gd::limits<T>::min() * 256), out);
    gd::ewm_mean(out, axis, 0.1, out, threads);
    record("ewm_mean of tiny numbers", out);
    record("median", gd::median(x, gd::axes{axis}, threads));
  }
  gd::group_mean(x, noise<std::uint8_t>(x.shape()[0], false), groups, gd::weights(x), threads);
  record("weights", groups);
  gd::running_moments<T> moments;
  moments.add(x.slice(0, 0, 1), threads), moments.add(x, threads);
  record("running_moments", std::array{moments.mean(), moments.variance()});
}

/// Small vectors and single numbers. It leaves out the functions that are the C library's.
template <class T>
void run_small(const gd::tensor<T>& data) {
  using V = gd::vec<T, 3>;
  const auto note = [](const char* name, const V& v) { record(name, std::array{v.x, v.y, v.z}); };
  gd::exact_sum<T> total;
  for (const T* p = data.begin(); p + 9 <= data.end(); p += 9) {
    const V a(p[0], p[1], p[2]), b(p[3], p[4], p[5]), c(p[6], p[7], p[8]);
    note("cross", cross(a, b));
    note("dot", V(dot(a, b), length(a), distance(a, b)));
    note("reflect", reflect(a, b));
    note("vector arithmetic", a * b + c - frac(a * c) / b + sqrt(abs(a)) * rsqrt(abs(ceil(c))));
    note("vector extrema", min(a, b) + max(b, c) + clamp(a, -1, 1) + select(a < b, c, a));
    note("vector normalize", normalize(a) + b);
    note("vector sum", V(sum(a), mean(b), p[0]) + c);
    note("lerp", lerp(a, b, c) + smoothstep(a, b, c));
    note("one number", V(gd::divide(p[0], p[1], gd::guard{0.25}), gd::reciprocal(p[2]),
                         gd::divides<T>(gd::rounding::ceil)(p[3], p[4])));
    if (!gd::detail::is_nan(p[0])) total.add(p[0]);
  }
  record("exact", std::array{total.mean()});
}

template <class T, class Threads>
void run_floating(const gd::view<T>& x, const Threads& threads) {
  const auto row = x.slice(0, 1, 2);
  record("rounding", gd::divide(x, row, gd::rounding::floor, threads));
  gd::tensor<T> out(x.shape());
  gd::tensor<T> by_row(row.shape());
  gd::divide_backward(x.slice(1, 0, 1), x, row, out, by_row, gd::guard{}, threads);
  record("divide_backward", out);
  record("divide_backward", by_row);
  gd::filter(x, gd::axes{0, 1}, {1, 3, 7, 2}, out, threads);
  record("filter", out);
  for (const gd::axes& along : {gd::axes{0}, gd::axes{1}}) {
    record("exact", gd::mean(x, along, gd::exact, threads));
    record("skip_nan", gd::mean(x, along, gd::skip_nan, threads));
    record("prod", gd::prod(x, along, threads));
    record("amin", gd::amin(x, along, threads));
    record("argmax", gd::argmax(x, along, threads));
    record("norm", gd::norm(x, along, threads));
    record("variance", gd::variance(x, along, threads));
    record("weighted_mean", gd::weighted_mean(x, row, along, threads));
    record("normalize", gd::normalize(x, along, threads));
    record("standardize", gd::standardize(x, along, threads));
  }
}

template <class T, class Threads>
void run(const std::string& type, const Threads& threads) {
  const auto run_all = [&](gd::tensor<T> data, const auto& arrangements) {
    for (const arrangement& a : arrangements) {
      const gd::view x(data.data() + a.origin, a.shape, a.strides);
      input = " " + type + " " + std::to_string(a.shape[0]) + "x" + std::to_string(a.shape[1]);
      run_common(x, threads);
      if constexpr (std::is_floating_point_v<T>) run_floating(x, threads), run_series(x, threads);
      if constexpr (std::is_same_v<T, float>)
        run_floats(x, threads), run_formulas(x, threads), run_totals(x, threads),
            run_layers(x, threads);
      if constexpr (std::is_same_v<T, double>) {
        record("logsumexp", gd::logsumexp(x, gd::axes{1}, threads));
        record("exp", gd::evaluate(exp(gd::lazy(x)), threads));
      }
      if constexpr (std::is_same_v<T, std::uint64_t>) {
        record("variance", gd::variance(x, gd::axes{0}, threads));
        record("standardize", gd::standardize(x, gd::axes{1}, threads));
        record("weighted_mean", gd::weighted_mean(x, x.slice(0, 1, 2), gd::axes{1}, threads));
      }
      if constexpr (std::is_same_v<T, std::int32_t>) {
        record("rounding",
               gd::divide(x, x.slice(1, 1, 2), gd::rounding::nearest, gd::guard{}, threads));
        record("amax", gd::amax(x, gd::axes{1}, threads));
        record("argmin", gd::argmin(x, gd::axes{0}, threads));
      }
      if constexpr (std::is_same_v<T, std::uint8_t>) {
        gd::tensor<T> out({a.shape[0], a.shape[1] / 2 + 2});
        gd::resample(x, gd::axes{1}, out, gd::kernels::triangle, threads);
        record("resample", out);
      }
    }
  };
  run_all(noise<T>(34000, false), small);
  run_all(noise<T>(34000, true), small);
  input = " " + type + " 3";
  if constexpr (std::is_floating_point_v<T>) run_small(noise<T>(9000, true));
  if constexpr (std::is_same_v<T, float>) run_all(noise<T>(770000, false), large);
}

void* run_all_types(void* argument) {
  const int count = *static_cast<int*>(argument);
#if defined(_OPENMP)
  const gd::parallel threads{count};
#elif defined(__wasm__)
  const auto executor = [](int pieces, gd::task work) {
    while (pieces > 0) work(--pieces);
  };
  const auto threads = gd::parallel_on(executor, count);
#else
  test::thread_executor executor;
  const auto threads = gd::parallel_on(executor, count);
#endif
  run<float>("float", threads);
  run<double>("double", threads);
  run<gd::half>("half", threads);
  run<gd::bfloat16>("bfloat16", threads);
  run<std::uint8_t>("uint8", threads);
  run<std::int16_t>("int16", threads);
  run<std::int32_t>("int32", threads);
  run<std::uint64_t>("uint64", threads);
  return nullptr;
}

#if defined(__linux__)
/// Runs on the stack that the docs say is enough for any call.
void run_on_small_stack(int count) {
#if defined(__OPTIMIZE__)
  constexpr long stack_bytes = 64 << 10;
#else
  constexpr long stack_bytes = 256 << 10;
#endif
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  // The guard is wider than any frame, so that none can step over it.
  pthread_attr_setguardsize(&small_stack, 1 << 20);
  pthread_attr_setstacksize(
      &small_stack, static_cast<std::size_t>(std::max<long>(stack_bytes, PTHREAD_STACK_MIN)));
  pthread_t thread;
  if (pthread_create(&thread, &small_stack, run_all_types, &count) != 0) std::exit(1);
  pthread_join(thread, nullptr);
}
#endif

}  // namespace

int main(int argc, char** argv) {
  int count = argc > 1 ? std::atoi(argv[1]) : 1;
#if defined(__linux__)
  run_on_small_stack(count);
#else
  run_all_types(&count);
#endif

  const gd::float3 v(0.1F * static_cast<float>(count), 0.7F, 0.3F);
  if (cross(v, v) != gd::float3(0)) return 1;
  std::puts(gd::active_isa());
  for (const auto& [name, hash] : hashes)
    std::printf("%s %016llx\n", name.c_str(), static_cast<unsigned long long>(hash));
}
