#pragma once

// The same call on the processor and on the device, with seeded random arrays.

#include <guardiv/gpu.hpp>

#include <catch2/catch_test_macros.hpp>

#include "gpu/device.hpp"

namespace test {

/// One thread of the processor, so that a call has as many arguments on both sides.
struct on_host {
  using policy_kind = gd::kind::execution;
  static int threads() { return 1; }
  static void run(int /*count*/, const gd::task& work) { work(0); }
};

template <class T>
void make_number(void* to, generator& random, const data_kind& kind) {
  using Own = gd::detail::canonical_t<T>;
  Own x{};
  if (kind.odd_one_in != 0 && random.one_in(kind.odd_one_in)) {
    if constexpr (std::is_integral_v<T>) x = random.any<T>();
    if constexpr (!std::is_integral_v<T>) {
      const auto bits = random.one_in(2) ? random.bits() : 0 - random.bits() % 2;
      std::memcpy(static_cast<void*>(&x), &bits, sizeof x);
    }
  } else if constexpr (std::is_integral_v<T>) {
    x = gd::detail::convert<T>(random.normal(kind.centre) * 20);
  } else {
    const int exponent = kind.extreme * (gd::detail::format_t<T>::bias - 3 * kind.extreme) -
                         (kind.extreme < 0 ? 9 : 0);
    x = gd::detail::convert<Own>(std::ldexp(random.normal(kind.centre), exponent));
  }
  std::memcpy(to, &x, sizeof x);
}

template <class T>
bool holds_nan(const void* number) {
  gd::detail::canonical_t<T> x;
  std::memcpy(static_cast<void*>(&x), number, sizeof x);
  if constexpr (!std::is_integral_v<T>) return gd::detail::is_nan(x);
  return false;
}

template <class T>
inline constexpr number_type type_of{sizeof(T), &make_number<T>, &holds_nan<T>};

template <class In, class Out, class Second>
struct typed_arrays {
  explicit typed_arrays(const call_arrays& a)
      : x(a.x.as<const In>()),
        y(a.y.as<const In>()),
        mask(a.mask.as<const bool>()),
        out(a.out.as<Out>()),
        second(a.second.as<Second>()),
        bytes(a.bytes.as<std::uint8_t>()),
        lengths(a.lengths.as<const int>()),
        axes(a.axes) {}

  gd::view<const In> x, y;
  gd::view<const bool> mask;
  gd::view<Out> out;
  gd::view<Second> second;
  gd::view<std::uint8_t> bytes;
  gd::view<const int> lengths;
  gd::axes axes;
};

/// Holds `call(arrays, policy)` under `gd::on_gpu` to its bits and its errors on the processor.
template <class In, class Out, class Second = Out, class Call>
void require_same(const char* name, int how, const Call& call) {
  using arrays = typed_arrays<In, Out, Second>;
  compare_sides(
      name, how, {type_of<In>, type_of<Out>, type_of<Second>},
      [&](const call_arrays& a) { call(arrays(a), on_host{}); },
      [&](const call_arrays& a) { call(arrays(a), gd::on_gpu{the_stream()}); });
}

}  // namespace test

/// A function, and its arguments but for the execution policy. They are made of the arrays `a`.
#define CALL(function, ...) [](const auto& a, const auto& on) { gd::function(__VA_ARGS__, on); }
