// guardiv behind a C function, for compare.py.

#include <guardiv/guardiv.hpp>

#include <string_view>

namespace {

struct array {
  void* data;
  std::int64_t rank;
  std::int64_t shape[8];
  std::int64_t strides[8];

  template <class T>
  [[nodiscard]] gd::view<T> as() const {
    const auto n = static_cast<std::size_t>(rank);
    return {static_cast<T*>(data), std::span(shape, n), std::span(strides, n)};
  }
};

template <class T>
void call(std::string_view name, const array& first, const array& second, const array& out,
          const gd::axes& axes) {
  using total = decltype(gd::sum(first.as<T>()));
  using real = decltype(gd::mean(first.as<T>()));
  const auto x = first.as<T>();
  if (name == "floor_divide") {
    if constexpr (std::is_integral_v<T>)
      gd::divide(x, second.as<T>(), out.as<T>(), gd::rounding::floor, gd::guard{});
    if constexpr (!std::is_integral_v<T>)
      gd::divide(x, second.as<T>(), out.as<T>(), gd::rounding::floor);
  }
  if (name == "divide")
    gd::divide(x, second.as<T>(), out.as<std::conditional_t<std::is_integral_v<T>, double, T>>());
  if (name == "sum") gd::sum(x, axes, out.as<total>());
  if (name == "mean") gd::mean(x, axes, out.as<real>());
  if (name == "nanmean") gd::mean(x, axes, out.as<real>(), gd::skip_nan);
  if (name == "var") gd::variance(x, axes, out.as<real>());
  if (name == "vector_norm") gd::norm(x, axes, out.as<real>());
  if (name == "amin") gd::amin(x, axes, out.as<T>());
  if (name == "argmax") gd::argmax(x, axes, out.as<std::int64_t>());
}

}  // namespace

/// Along axis 0 of doubles, with gaps. `number` is a window or an alpha.
extern "C" void guardiv_series(const char* name, const array* values, const array* out,
                               double number) {
  const std::string_view function = name;
  const auto x = values->as<double>(), to = out->as<double>();
  const auto window = static_cast<int>(number);
  if (function == "mean") gd::moving_mean(x, 0, window, to, gd::skip_nan, gd::mark_nan{4});
  if (function == "std")
    gd::moving_stddev(x, 0, window, to, gd::skip_nan, gd::ddof{1}, gd::mark_nan{3});
  if (function == "cumsum") gd::cumsum(x, 0, to, gd::skip_nan);
  if (function == "ewm") gd::ewm_mean(x, 0, number, to, gd::skip_nan);
  if (function == "median") gd::median(x, gd::axes{0}, to, gd::skip_nan);
}

/// Returns 0, 1 for an overflow, or 2 for any other error.
extern "C" int guardiv_call(const char* name, const char* kind, const array* first,
                            const array* second, const array* out, const std::int64_t* axes,
                            std::size_t count) try {
  const std::string_view type = kind;
  const gd::axes along{std::span(axes, count)};
  if (type == "float16") call<gd::half>(name, *first, *second, *out, along);
  if (type == "float32") call<float>(name, *first, *second, *out, along);
  if (type == "float64") call<double>(name, *first, *second, *out, along);
  if (type == "uint8") call<std::uint8_t>(name, *first, *second, *out, along);
  if (type == "int16") call<std::int16_t>(name, *first, *second, *out, along);
  if (type == "uint32") call<std::uint32_t>(name, *first, *second, *out, along);
  if (type == "int64") call<std::int64_t>(name, *first, *second, *out, along);
  return 0;
} catch (const std::overflow_error&) {
  return 1;
} catch (const std::exception&) {
  return 2;
}
