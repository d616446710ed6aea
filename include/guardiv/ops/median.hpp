#pragma once

#include <guardiv/cpu/select.hpp>
#include <guardiv/math/extrema.hpp>
#include <guardiv/ops/mean.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Out>
struct midpoint_map {
  using compute = double;
  using inputs = types<In, In>;
  using outputs = types<Out>;

  template <class V>
  GUARDIV_LOOP_INLINE V operator()(const V& a, const V& b) const {
    const V sum = a + b, half(0.5);
    if constexpr (!std::same_as<In, double>) return sum * half;
    return select(unbounded_lanes(sum), opaque(a * half) + opaque(b * half), sum * half);
  }
};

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
              const Key key = keys[kept] = key_at<Key>(as_bytes(x + i));
              const bool present = !is_absent(key, as_bytes(mask), i);
              kept += present ? 1 : 0, top = greater(top, present ? key : top);
            }
            count = kept, most = top;
          });
      const auto middle = count > 0 && g.refused == nullptr ? select_middle(keys, count, *g.room)
                                                            : middle_keys<Key>{};
      finish(
          g, r, 1, {&middle.low, &middle.high, &most}, [&](std::int64_t /*r*/) { return count; },
          *g.room);
    }
  }

 private:
  using T = std::conditional_t<floating<In> && sizeof(In) == 1, float, In>;
  using order = ranking<T, seek::greatest, false>;
  using Key = typename order::type;
  using Count = uint_like<Key>;
  static constexpr std::int64_t key_bytes = sizeof(Key);
  /// Whether a result is the midpoint of two doubles, as it is stored.
  static constexpr bool in_doubles =
      floating<In> ||
      (!long_integer<In> &&
       (floating<Out> || (std::same_as<In, Out> && std::same_as<Rounding, nearest_rounding>)));

  template <class V>
  GUARDIV_LOOP_INLINE static V key_at(const std::byte* from) {
    if constexpr (std::same_as<In, T>) return order::key(load<V>(from));
    if constexpr (!std::same_as<In, T>)
      return order::key(reinterpret<Key>(load<rebind_t<T, V>, In>(from)));
  }

  template <class V>
  GUARDIV_LOOP_INLINE static auto is_absent(const V& key, const std::byte* mask, std::int64_t i) {
    auto absent = V(0) > V(0);
    if constexpr (drops_nan(P)) absent = order::is_nan_key(key);
    if constexpr (has_mask(P)) absent = either(absent, load<V, std::int8_t>(mask + i) == V(0));
    return absent;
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
      auto* const counts = room.take<Count>(width);
      if (drops_some(P)) __builtin_memset(counts, 0, static_cast<std::size_t>(width * key_bytes));
      for (std::int64_t i = 0; i < g.count; ++i) {
        Key* const to = keys + i * width;
        for_each_lanes<Key>(rows, [to, counts, from = x.at(0, i), present = mask.at(0, i)]<class V>(
                                      std::int64_t r, V /*type*/) GUARDIV_ALWAYS {
          V key = key_at<V>(from + r * std::int64_t{sizeof(In)});
          if constexpr (drops_some(P)) {
            const auto absent = is_absent(key, present, r);
            using U = uint_lanes<V>;
            key = select(absent, V(limits<Key>::max()), key);
            store_in(counts, r, U(lanes_in<U>(counts, r) + only_where(!absent, U(1))));
          }
          store_in(to, r, key);
        });
        for (std::int64_t r = rows; r < width; ++r) to[r] = 0;
      }
      run_kernel(kernel_for<sort_kernel<Key>>(), nullptr, g.count, width,
                 dense(keys, width, key_bytes), {});
      const auto count_of = [counts, all = g.count](std::int64_t r) {
        return drops_some(P) ? static_cast<std::int64_t>(counts[r]) : all;
      };
      // For each row, the key whose rank follows from its count.
      const auto ranked = [&](const auto& rank_in) {
        if constexpr (!drops_some(P)) return keys + rank_in(g.count) * width;
        Key* const own = room.take<Key>(rows);
        for (std::int64_t r = 0; r < rows; ++r)
          own[r] = keys[rank_in(greater<std::int64_t>(count_of(r), 1)) * width + r];
        return own;
      };
      const middles found{ranked([](std::int64_t n) { return (n - 1) >> 1; }),
                          ranked([](std::int64_t n) { return n >> 1; }),
                          ranked([](std::int64_t n) { return n - 1; })};
      finish(g, top, rows, found, count_of, room);
    }
  }

  /// For some rows, the keys of the middle two, and the greatest, which shows a NaN.
  struct middles {
    const Key* low;
    const Key* high;
    const Key* most;
  };

  template <class Counts>
  void finish(const group& g, std::int64_t top, std::int64_t rows, const middles& found,
              const Counts& count_of, scratch room) const {
    for (std::int64_t r = 0; g.refused != nullptr && r < rows; ++r) {
      if (divide.refuses(static_cast<double>(count_of(r)))) g.refuse(g.number_of(top + r));
    }
    if (g.refused != nullptr) return;
    Key *const low = room.take<Key>(rows), *const high = room.take<Key>(rows);
    for_each_lanes<Key>(rows, [&]<class V>(std::int64_t r, V /*type*/) GUARDIV_ALWAYS {
      V key = lanes_in<V>(found.low, r);
      if constexpr (floating<In>)
        key = select(order::is_nan_key(lanes_in<V>(found.most, r)), V(limits<Key>::max()), key);
      store_in(low, r, order::bits(key)),
          store_in(high, r, order::bits(lanes_in<V>(found.high, r)));
    });
    const plane out{g.out().at.at(top), 0, g.out().at.row};
    if constexpr (in_doubles) {
      const source to{out, &written_as<stored_as<Out, double>, Out>};
      const source from[] = {{dense(low, 0, key_bytes), &read_as<T>},
                             {dense(high, 0, key_bytes), &read_as<T>}};
      const midpoint_map<T, stored_as<Out, double>> midpoint;
      walker(recipe_of(midpoint), &to, from, 1, rows, traffic::cached, room).run();
    }
    for (std::int64_t r = 0; r < rows; ++r) {
      const auto n = static_cast<double>(count_of(r));
      if (!in_doubles || !divide.keeps(n)) {
        write(out.at(0, r), result_of(bit_cast<T>(low[r]), bit_cast<T>(high[r]), n));
      } else if (!drops_some(P)) {
        break;
      }
    }
  }

  /// For a row that is guarded, or whose midpoint is not that of doubles.
  [[nodiscard]] Out result_of(T low, T high, double n) const {
    if constexpr (!in_doubles) {
      if (divide.keeps(n))
        return exact_integer(int128{low} + high)
            .template mean<Out>("median", 2, rounding)
            .or_throw();
    }
    const double mean = midpoint_map<T, double>{}(convert<double>(low), convert<double>(high));
    return divide.guarded(n == 0 ? 0 : mean * n, n);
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
