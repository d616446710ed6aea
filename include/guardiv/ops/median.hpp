#pragma once

#include <guardiv/cpu/select.hpp>
#include <guardiv/math/extrema.hpp>
#include <guardiv/ops/mean.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Out, presence P, class Finish, class Rounding>
struct median_job {
  Finish divide;
  Rounding rounding;

  /// Many short rows are sorted side by side, and any other is searched alone.
  void run(const group& g) const {
    if (g.count > 0 && g.count <= 128 && g.size >= 8) return sort_rows(g);
    const buffer large = g.count * key_bytes > stage_bytes ? buffer(g.count * key_bytes) : buffer();
    Key* const keys = large.get() != nullptr ? large.get<Key>() : g.room->take<Key>(g.count);
    for (std::int64_t r = 0; r < g.size; ++r) {
      std::int64_t count = 0;
      Key most = limits<Key>::lowest();
      elements{g, g.arrays, r}.for_each_piece<In>(
          [&](std::int64_t /*first*/, std::int64_t n, const std::uint8_t* mask, const In* x) {
            std::int64_t kept = count;
            Key top = most;
            for (std::int64_t i = 0; i < n; ++i) {
              const Key key = keys[kept] = key_of(x[i]);
              const bool present = is_present(key, mask, i);
              kept += present ? 1 : 0, top = greater(top, present ? key : top);
            }
            count = kept, most = top;
          });
      finish(g, r, count, most,
             count > 0 && g.refused == nullptr ? select_middle(keys, count, *g.room)
                                               : middle_keys<Key>{});
    }
  }

 private:
  using T = std::conditional_t<floating<In> && sizeof(In) == 1, float, In>;
  using order = ranking<T, seek::greatest, false>;
  using Key = typename order::type;
  static constexpr std::int64_t key_bytes = sizeof(Key);

  GUARDIV_LOOP_INLINE static Key key_of(In x) { return order::key(bit_cast<Key>(convert<T>(x))); }

  GUARDIV_LOOP_INLINE static bool is_present(Key key, const std::uint8_t* mask, std::int64_t i) {
    return !(drops_nan(P) && order::is_nan_key(key)) && (!has_mask(P) || mask[i] != 0);
  }

  /// Absent elements have the greatest key, and so sort to the end.
  GUARDIV_WHOLE void sort_rows(const group& g) const {
    constexpr std::int64_t line = line_bytes / key_bytes;
    const std::int64_t most =
        greater(stage_bytes / key_bytes / g.count / line, std::int64_t{1}) * line;
    for (std::int64_t top = 0, rows = 0; top < g.size; top += rows) {
      scratch room = *g.room;
      rows = lesser(most, g.size - top);
      const std::int64_t width = (rows + line - 1) / line * line;
      const area part{top, 0, rows, g.count};
      const plane x = g.fetch(*g.arrays, part, true, room);
      const plane mask = has_mask(P) ? g.fetch(*g.mask(), part, true, room) : plane{};
      Key* const keys = room.take<Key>(width * g.count);
      auto* const absent = room.take<std::uint8_t>(width);
      __builtin_memset(absent, 0, static_cast<std::size_t>(width));
      for (std::int64_t i = 0; i < g.count; ++i) {
        const auto* const from = reinterpret_cast<const In*>(x.at(0, i));
        const auto* const present = reinterpret_cast<const std::uint8_t*>(mask.at(0, i));
        Key* const to = keys + i * width;
        for (std::int64_t r = 0; r < rows; ++r) to[r] = key_of(from[r]);
        for (std::int64_t r = rows; r < width; ++r) to[r] = 0;
        for (std::int64_t r = 0; drops_some(P) && r < rows; ++r) {
          const bool counts = is_present(to[r], present, r);
          to[r] = counts ? to[r] : limits<Key>::max();
          absent[r] = static_cast<std::uint8_t>(absent[r] + (counts ? 0 : 1));
        }
      }
      run_kernel(kernel_for<sort_kernel<Key>>(), nullptr, g.count, width,
                 dense(keys, width, key_bytes), {});
      for (std::int64_t r = 0; r < rows; ++r) {
        const std::int64_t count = g.count - (drops_some(P) ? absent[r] : 0);
        const auto at = [&](std::int64_t rank) {
          return keys[greater<std::int64_t>(rank, 0) * width + r];
        };
        finish(g, top + r, count, at(count - 1), {at((count - 1) / 2), at(count / 2)});
      }
    }
  }

  /// `most` is the greatest key, which shows a NaN.
  GUARDIV_LOOP_INLINE void finish(const group& g, std::int64_t row, std::int64_t count, Key most,
                                  middle_keys<Key> middle) const {
    const auto n = static_cast<double>(count);
    if (g.refused != nullptr) return divide.refuses(n) ? g.refuse(g.number_of(row)) : void();
    if (count == 0) return write(g.out().at.at(row), divide.guarded(0, 0));
    if (floating<In> && order::is_nan_key(most)) middle = {most, most};
    const T low = order::value(middle.low), high = order::value(middle.high);
    const double mean = midpoint(convert<double>(low), convert<double>(high));
    if (!divide.keeps(n)) return write(g.out().at.at(row), divide.guarded(mean * n, n));
    Out result = convert<Out>(mean);
    if constexpr (long_integer<In> || (integer<In> && integer<Out>))
      result =
          exact_integer(int128{low} + high).template mean<Out>("median", 2, rounding).or_throw();
    write(g.out().at.at(row), result);
  }

  GUARDIV_LOOP_INLINE static double midpoint(double a, double b) {
    return is_finite(a + b) ? (a + b) / 2 : a / 2 + b / 2;
  }
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// Takes the arguments of `mean`, but for how it adds. Of an even count it gives the midpoint of
/// the middle two, which does not overflow. NaN propagates.
template <detail::array_or_formula X, class... Args>
auto median(const X& x, Args&&... args) {
  using namespace detail;
  auto call =
      reduction_call<statistic_t<given_t<X, Args...>>, kind::guard, kind::rounding, kind::missing>(
          "median", x, args...);
  using In = typename decltype(call)::input;
  using Out = typename decltype(call)::output;
  static_assert((integer<In> && integer<Out>) || !has<kind::rounding, Args...>,
                "guardiv: a median takes a rounding only from integers into an integer out.");
  auto g = guard_of_mean<In, Out>(args...);
  using Finish = finish_by_count<Out, decltype(g)>;
  const Finish divide(g);
  call.check_count(divide);
  auto rounding = pick<kind::rounding>(rounding::nearest, args...);
  constexpr presence p = presence_for<In, Args...>;
  call.template visit_result<drops_some(p) && Finish::checks>(
      median_job<In, Out, p, Finish, decltype(rounding)>{divide, rounding});
  return call.result();
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
