#pragma once

#include <guardiv/cpu/elements.hpp>
#include <guardiv/cpu/select.hpp>
#include <guardiv/math/extrema.hpp>
#include <guardiv/simd/columns.hpp>

// Finds the middle two of the elements that are present, for each output of a group.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Those of `rows` outputs from `top` on, with a column for each. If a row has a NaN, so is its
/// `low`.
template <element T>
struct middles {
  std::int64_t top;
  std::int64_t rows;
  plane low;
  plane high;
  /// How many elements each has, or if that is null, all have.
  const uint_like<T>* counts;
  std::int64_t count;

  [[nodiscard]] double count_of(std::int64_t r) const {
    return static_cast<double>(counts == nullptr ? count : static_cast<std::int64_t>(counts[r]));
  }
};

template <element In, presence P>
class middle_search {
 public:
  /// 8-bit floats are ordered as floats.
  using T = std::conditional_t<floating<In> && sizeof(In) == 1, float, In>;

  /// Calls `visit(middles, room)` until all outputs have had theirs. Many short rows are sorted
  /// side by side, and any other is searched alone.
  template <class Visit>
  static void for_each_part(const group& g, const Visit& visit) {
    const bool sorts = g.count > 0 && g.count <= 128 && g.size >= 8;
    const std::int64_t most =
        sorts ? greater(stage_bytes / key_bytes / g.count & -lanes, lanes) : 1;
    const std::int64_t bytes = most * g.count * key_bytes;
    const buffer large = bytes > stage_bytes ? buffer(bytes) : buffer();
    Key* const keys = bytes > stage_bytes ? large.get<Key>() : g.room->take<Key>(most * g.count);
    for (std::int64_t top = 0; top < g.size; top += most) {
      scratch room = *g.room;
      const middles<T> found = sorts ? sort_rows(g, top, lesser(most, g.size - top), keys, room)
                                     : search_row(g, top, keys, room);
      visit(found, room);
    }
  }

 private:
  using order = ranking<T, seek::greatest, false>;
  using Key = typename order::type;
  static constexpr std::int64_t key_bytes = sizeof(Key), lanes = line_bytes / key_bytes;

  static middles<T> search_row(const group& g, std::int64_t row, Key* keys, scratch& room) {
    std::int64_t count = 0;
    Key most = limits<Key>::lowest();
    elements{g, g.arrays, row}.for_each_piece<In>(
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
    const auto middle =
        count > 0 && g.refused == nullptr ? select_middle(keys, count, room) : middle_keys<Key>{};
    return with_elements({row, 1, {}, {}, nullptr, count}, &middle.low, &middle.high, &most, room);
  }

  /// Absent elements have the greatest key, and so sort to the end.
  GUARDIV_WHOLE static middles<T> sort_rows(const group& g, std::int64_t top, std::int64_t rows,
                                            Key* keys, scratch& room) {
    const std::int64_t width = (rows + lanes - 1) & -lanes;
    const area part{top, 0, rows, g.count};
    const plane x = g.fetch(*g.arrays, part, true, room);
    const plane mask = has_mask(P) ? g.fetch(*g.mask(), part, true, room) : plane{};
    auto* const counts = drops_some(P) ? room.take<uint_like<T>>(rows) : nullptr;
    for (std::int64_t r = 0; drops_some(P) && r < rows; ++r) counts[r] = 0;
    for (std::int64_t i = 0; i < g.count; ++i) {
      make_keys(keys + i * width, counts, x.at(0, i), mask.at(0, i), rows);
      for (std::int64_t r = rows; r < width; ++r) keys[i * width + r] = 0;
    }
    run_kernel(kernel_for<sort_kernel<Key>>(), nullptr, g.count, width,
               dense(keys, width, key_bytes), {});
    // For each row, the key whose rank follows from its count.
    const auto ranked = [&](const auto& rank_in) {
      if (!drops_some(P)) return keys + rank_in(g.count) * width;
      Key* const own = room.take<Key>(rows);
      for (std::int64_t r = 0; r < rows; ++r)
        own[r] =
            keys[rank_in(greater<std::int64_t>(static_cast<std::int64_t>(counts[r]), 1)) * width +
                 r];
      return own;
    };
    const Key* const low = ranked([](std::int64_t n) { return (n - 1) >> 1; });
    const Key* const high = ranked([](std::int64_t n) { return n >> 1; });
    const Key* const most = ranked([](std::int64_t n) { return n - 1; });
    return with_elements({top, rows, {}, {}, counts, g.count}, low, high, most, room);
  }

  /// Stores the keys of one element of each of `rows`, and counts those that are present.
  GUARDIV_LOOP_INLINE static void make_keys(Key* keys, [[maybe_unused]] uint_like<T>* counts,
                                            const std::byte* x,
                                            [[maybe_unused]] const std::byte* mask,
                                            std::int64_t rows) {
    for_each_lanes<Key>(rows, [=]<class V>(std::int64_t r, V /*type*/) GUARDIV_LOOP {
      V key = key_at<V>(x + r * std::int64_t{sizeof(In)});
      if constexpr (drops_some(P)) {
        using U = uint_lanes<V>;
        const auto absent = is_absent(key, mask, r);
        key = select(absent, V(limits<Key>::max()), key);
        store_in(counts, r, U(lanes_in<U>(counts, r) + only_where(!absent, U(1))));
      }
      store_in(keys, r, key);
    });
  }

  /// Gives some middles the elements that have these keys. The greatest key shows a NaN.
  GUARDIV_LOOP_INLINE static middles<T> with_elements(middles<T> found, const Key* low,
                                                      const Key* high,
                                                      [[maybe_unused]] const Key* most,
                                                      scratch& room) {
    Key *const lows = room.take<Key>(found.rows), *const highs = room.take<Key>(found.rows);
    for_each_lanes<Key>(found.rows, [=]<class V>(std::int64_t r, V /*type*/) GUARDIV_LOOP {
      V key = lanes_in<V>(low, r);
      if constexpr (floating<In>)
        key = select(order::is_nan_key(lanes_in<V>(most, r)), V(limits<Key>::max()), key);
      store_in(lows, r, order::bits(key));
      store_in(highs, r, order::bits(lanes_in<V>(high, r)));
    });
    found.low = dense(lows, 0, key_bytes), found.high = dense(highs, 0, key_bytes);
    return found;
  }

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
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
