// Threads whose arithmetic takes subnormal numbers for 0, as linking with -ffast-math arranges.

#include <guardiv/guardiv.hpp>

#include <cfenv>
#include <thread>

#include "support/check.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>

using namespace test;
using floats = std::vector<float>;

namespace {

void with_flushing(bool on, const std::function<void()>& call) {
  const unsigned before = _mm_getcsr();
  _mm_setcsr(on ? before | 0x8040 : before & ~0x8040U);
  call();
  _mm_setcsr(before);
}

}  // namespace

TEST_CASE("what the divider takes for 0 is an invalid denominator") {
  const floats a{0, 1e-30F};
  const floats b(2, 1e-40F);
  static constexpr auto functor = gd::divides<float>(gd::guard{0, 7});
  constexpr gd::clamped subnormal_clamp{1e-42F};
  floats out(2);
  gd::tensor<float> gradient({2});
  with_flushing(true, [&] {
    CHECK(values(gd::divide(a, b, gd::guard{0, 7})) == list{7, 7});
    CHECK(values(gd::divide(a, b[0], gd::guard{0, 7})) == list{7, 7});
    CHECK(values(gd::divide(list{1}, list{1e-310}, gd::guard{0, 7})) == list{7});
    CHECK((gd::divide(a[0], b[0], gd::guard{0, 7}) == 7 && functor(a[1], b[1]) == 7));
    CHECK(gd::divide(a[0], b[0], subnormal_clamp) == 0);
    CHECK(refused_index([&] { gd::divide(a, b, out, gd::checked{}); }) == 0);
    CHECK(values(gd::normalize(b, gd::by::max)) == list{0, 0});
    gd::divide_backward(1, a, b, out, gradient, gd::guard{});
    CHECK((values(out) == list{0, 0} && values(gradient) == list{0, 0}));
  });
  CHECK(values(gd::divide(a, b, gd::guard{0, 7})) == list{0, 1e-30F / 1e-40F});
}

TEST_CASE("min and max of what is taken for 0 give one of the two, or 0") {
  const floats a(20, 0x1p-140F), b(20, 0x1p-141F);
  gd::tensor<float> least, greatest;
  with_flushing(true, [&] {
    least = gd::evaluate(min(gd::lazy(a), b)), greatest = gd::evaluate(max(gd::lazy(a), b));
  });
  for (const auto* results : {&least, &greatest}) {
    for (const float x : *results) CHECK((x == a[0] || x == b[0] || x == 0));
  }
}

TEST_CASE("the caller's floating-point mode holds in every task") {
  const floats a(500'000, 1e-30F);
  floats b(a.size(), 1e-40F);
  for (const bool caller : {false, true}) {
    bool restored = true;
    auto executor = [&](int count, gd::task work) {
      for (int piece = 0; piece < count; ++piece) {
        std::jthread([&] {
          with_flushing(!caller, [&] {
            const unsigned own = _mm_getcsr();
            work(piece);
            restored = restored && _mm_getcsr() == own;
          });
        }).join();
      }
    };
    gd::tensor<float> out;
    with_flushing(caller, [&] { out = gd::divide(a, b, gd::parallel_on(executor, 2)); });
    CHECK(std::count(out.begin(), out.end(), caller ? INFINITY : 1e-30F / 1e-40F) == out.size());
    CHECK(restored);
    b.back() = 0;
    CHECK(raised_flags([&] { gd::divide(a, b, out, gd::parallel_on(executor, 2)); }) ==
          FE_DIVBYZERO);
    b.back() = b.front();
  }
}

#endif
