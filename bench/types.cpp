// The 16-bit floats, doubles and integers.

#if defined(__AVX2__)
#define LIBDIVIDE_AVX2
#endif
#if __has_include(<libdivide.h>)
#include <libdivide.h>
#endif

#include "data.hpp"

namespace bench {
namespace {

void guarded_halves(benchmark::State& state, size n) {
  auto a = random<gd::half>({n.count()});
  auto b = random<gd::half>(a.shape(), 0.01);
  gd::tensor<gd::half> out(a.shape());
  const Eigen::half epsilon(1e-4F);
  const auto exact = [&](std::int64_t i) { return b(i) == 0 ? 0 : real{a(i)} / real{b(i)}; };
  race(
      state,
      {[&] { gd::divide(a, b, out, gd::guard{1e-4}); },
       {{"Eigen",
         [&] { flat(out) = (flat(b).abs() > epsilon).select(flat(a) / flat(b), Eigen::half(0)); }}},
       {bytes(a, b), bytes(out), out.size()},
       error_of(out, exact),
       in_python<gd::half>("divide", a.shape(), b.shape())});
}

template <class T, class Guard>
void quotients(benchmark::State& state, size n) {
  auto a = random<T>({n.count()});
  auto b = random<T>(a.shape());
  gd::tensor<T> out(a.shape());
  const auto exact = [&](std::int64_t i) {
    const real q = static_cast<real>(a(i)) / static_cast<real>(b(i));
    return std::is_integral_v<T> ? std::trunc(q) : q;
  };
  race(state, {[&] { gd::divide(a, b, out, Guard{}); },
               {{"Eigen", [&] { flat(out) = flat(a) / flat(b); }}},
               {bytes(a, b), bytes(out), out.size() * (sizeof(T) > 2 ? 3 : 1)},
               error_of(out, exact),
               in_python<T>("divide", a.shape(), b.shape())});
}

template <class T>
void integers_by_scalar(benchmark::State& state, size n) {
  auto a = random<T>({n.count()});
  // Hidden from the compiler, and no power of two, by which every library only shifts.
  const volatile T hidden = 37;
  const T d = hidden;
  gd::tensor<T> out(a.shape());
  std::vector<peer> peers{{"Eigen", [&] { flat(out) = flat(a) / d; }}};
#if defined(LIBDIVIDE_VERSION)
  const auto with_libdivide = [&, by = libdivide::divider<T>(d)] {
    std::int64_t i = 0;
#if defined(LIBDIVIDE_AVX2)
    const auto* from = reinterpret_cast<const __m256i*>(a.data());
    auto* to = reinterpret_cast<__m256i*>(out.data());
    const auto own = by;
    for (const std::int64_t end = a.size(); i + std::int64_t{32 / sizeof(T)} <= end;
         i += 32 / sizeof(T))
      *to++ = *from++ / own;
#endif
    for (; i < a.size(); ++i) out.data()[i] = a.data()[i] / by;
  };
  peers.push_back({"libdivide", with_libdivide});
#endif

  race(state,
       {[&] { gd::divide(a, d, out); },
        peers,
        {bytes(a), bytes(out)},
        error_of(out, [&](std::int64_t i) { return std::trunc(static_cast<real>(a(i)) / d); }),
        in_python<T>("divide", a.shape(), "()")});
}

/// Eigen adds in `Wide`, the narrowest type that is safe at this size.
template <class T, class Wide>
void widening_sum(benchmark::State& state, size n) {
  auto x = random<T>({1, n.count()});
  gd::tensor<Wide> out({1});
  Wide& sum = *out.data();
  race(state, {[&] { sum = static_cast<Wide>(gd::sum(x)); },
               {{"Eigen", [&] { sum = flat(x).template cast<Wide>().sum(); }}},
               {bytes(x)},
               error_of(out, [&](std::int64_t) { return total(x, 1, 0); }),
               in_python<T>("sum", x.shape(), 1)});
}

void channel_means(benchmark::State& state, size n) {
  auto x = random<std::uint8_t>({n.count() / 3, 3});
  gd::tensor<double> out({3});
  const auto rows = static_cast<double>(x.shape()[0]);
  race(state, {[&] { gd::mean(x, gd::axes{0}, out); },
               {{"Eigen",
                 [&] {
                   flat(out) =
                       Eigen::Array3i(tuples<3>(x).cast<int>().rowwise().sum()).cast<double>() /
                       rows;
                 }}},
               {bytes(x)},
               error_of(out, [&](std::int64_t i) { return total(x, 0, i) / rows; })});
}

const subject added =
    subject{"Other element types"}
        .add("half: guarded a / b, against select", guarded_halves, {small, large})
        .add("bfloat16: unguarded a / b", quotients<gd::bfloat16, decltype(gd::ieee)>,
             {small, large})
        .add("double: a / b", quotients<double, gd::guard>, {small, large})
        .add("int32: a / b", quotients<std::int32_t, gd::guard>, {small, large})
        .add("uint8: a / b", quotients<std::uint8_t, gd::guard>, {small, large})
        .add("int32: a / scalar", integers_by_scalar<std::int32_t>, {small, large})
        .add("int64: a / scalar", integers_by_scalar<std::int64_t>, {small})
        .add("half: sum", widening_sum<gd::half, float>, {small, large})
        .add("bfloat16: sum", widening_sum<gd::bfloat16, float>, {small, large})
        .add("uint8: sum", widening_sum<std::uint8_t, int>, {small})
        .add("uint8: sum", widening_sum<std::uint8_t, std::int64_t>, {large})
        .add("int32: sum", widening_sum<std::int32_t, std::int64_t>, {small})
        .add("uint8: N×3 channel means", channel_means, {small});

}  // namespace
}  // namespace bench
