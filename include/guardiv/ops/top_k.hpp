#pragma once

#include <guardiv/cpu/top_k.hpp>
#include <guardiv/ops/call_forms.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Value, element Index, presence P>
struct top_k_job {
  using T = placed_t<In>;
  using search = top_k_kernel<In, T, drops_nan(P)>;
  using Key = typename search::keys::type;

  std::int64_t k;
  /// The bytes from one result of a row to the next.
  std::int64_t value_stride;
  std::int64_t index_stride;

  void run(const group& g) const {
    // A line of rows and their results must fit the first cache.
    const std::int64_t row_bytes = (g.count + 2 * k) * std::int64_t{sizeof(T)};
    if (g.size < short_count || short_count * row_bytes > mapped_group_bytes) return search_each(g);
    search_side_by_side(g, greater(stage_bytes / row_bytes & -short_count, short_count));
  }

  void search_each(const group& g) const {
    const std::int64_t bytes = k * std::int64_t{sizeof(candidate)};
    const std::int64_t together = neighbours_in(g, stage_bytes / bytes);
    const buffer large = bytes > stage_bytes ? buffer(bytes) : buffer();
    auto* const heaps =
        bytes > stage_bytes ? large.get<candidate>() : g.room->take<candidate>(together * k);
    auto* const best = g.room->take<candidates>(together);
    for (std::int64_t top = 0; top < g.size; top += together) {
      const std::int64_t rows = lesser(together, g.size - top);
      for (std::int64_t r = 0; r < rows; ++r) best[r] = {heaps + r * k, k};
      const auto offer = [&](std::int64_t r, std::int64_t n, const std::uint8_t* mask,
                             const In* x) {
        run_kernel(kernel_for<search>(), nullptr, 1, n, dense(best + r, 0, 0),
                   dense(as_bytes(x), 0, 0), dense(as_bytes(mask), 0, 0));
      };
      elements{g, g.arrays, top}.for_each_piece<In>(offer, rows);
      for (std::int64_t r = 0; r < rows; ++r) {
        if (g.refused == nullptr) best[r].sort();
        finish(g, top + r, best[r].size == k, [&](std::int64_t j) { return best[r].heap[j]; });
      }
    }
  }

  /// It takes `most` rows at a time.
  void search_side_by_side(const group& g, std::int64_t most) const {
    for (std::int64_t next = 0; next < g.size; next += most) {
      scratch room = *g.room;
      const std::int64_t top = lesser(next, g.size - short_count),
                         rows = lesser(most, g.size - top);
      const area part{top, 0, rows, g.count};
      const plane inputs[] = {
          g.fetch(*g.arrays, part, true, room).turned(),
          has_mask(P) ? g.fetch(*g.mask(), part, true, room).turned() : plane{}};
      Key *const keys = room.take<Key>(k * rows), *const positions = room.take<Key>(k * rows);
      const plane outputs[] = {dense(keys, rows, sizeof(Key)), dense(positions, rows, sizeof(Key))};
      kernel_for<top_k_across_kernel<In, T, drops_nan(P)>>()({g.count, rows, outputs, inputs, &k});
      for (std::int64_t r = 0; r < rows; ++r) {
        finish(g, top + r, positions[(k - 1) * rows + r] >= 0, [&](std::int64_t j) {
          return candidate{keys[j * rows + r], positions[j * rows + r]};
        });
      }
    }
  }

  /// Stores `best(j)` for each rank of a row. A trial only refuses one that is not full.
  template <class Best>
  GUARDIV_HOST_INLINE void finish(const group& g, std::int64_t row, bool is_full,
                                  const Best& best) const {
    if (g.refused != nullptr) return is_full ? void() : g.refuse(g.number_of(row));
    std::byte *value = g.out(0).at.at(row), *index = g.out(1).at.at(row);
    for (std::int64_t j = 0, ranks = k; j < ranks; ++j) {
      const candidate found = best(j);
      const T x = search::keys::value(static_cast<Key>(found.key));
      write(value + j * value_stride, as_result<Value>("top_k", x).or_throw());
      write(index + j * index_stride, static_cast<Index>(found.position));
    }
  }

  /// The outputs overlap nothing.
  template <class Call>
  static void run_into(Call& call, int axis, strided values, strided indices) {
    const top_k_job self{values.shape[axis], values.strides[axis] * values.element_size,
                         indices.strides[axis] * indices.element_size};
    values.shape[axis] = indices.shape[axis] = 1;
    call.refuse = [](const char* function, std::int64_t row) {
      fail<std::invalid_argument>(function, "row ", row, " has fewer than k elements present");
    };
    call.template visit<drops_some(P)>(
        self,
        state<source, 2>{{source_of(values, read_as<Value>), source_of(indices, read_as<Index>)}});
  }
};

struct top_k_kernels {
  template <class In>
  using both =
      types<top_k_kernel<In, compute_t<In>, false>, top_k_across_kernel<In, compute_t<In>, false>>;
  using list = for_floats<both>;
};

}  // namespace detail::inline GUARDIV_ABI

inline namespace GUARDIV_ABI {

/// The k greatest elements along an axis and their positions, k being the extent of `values` and
/// `indices` there. They come in the order of `argmax`: NaN first, then the greatest, then the
/// first of equals.
template <detail::array_or_formula X, array_like Values, array_like Indices, policy... Ps>
void top_k(const X& x, const detail::one_axis auto& axis, Values&& values, Indices&& indices,
           const Ps&... policies) {
  using namespace detail;
  require_like_items<const X, Values>();
  require_like_items<const X, Indices>();
  accepts<kind::missing, kind::mask, kind::execution>::check<Ps...>();
  using In = input_t<X, Values>;
  using Value = element_t<Values>;
  using Index = element_t<Indices>;
  static_assert(integer<Index>, "guardiv: positions need an integer out.");
  auto given = call_without_result<In>("top_k", x, single_axis("top_k", axis), policies...);
  const int along = __builtin_ctz(given.axes);
  const auto to = operand_of(values);
  const auto at = operand_of(indices);
  dims shape = given.shape();
  const std::int64_t extent = shape[along];
  if (to.shape.size() == shape.size()) shape[along] = to.shape[along];
  check_output("top_k", to, shape);
  check_output("top_k", at, shape);
  if (shape[along] > extent)
    fail<shape_error>("top_k", "k is ", shape[along], ", but the axis has only ", extent,
                      " elements");
  if (element_count(shape) == 0) return;
  require_apart("top_k", to, at);
  if (!holds<Index>(extent - 1))
    fail<std::invalid_argument>("top_k", "position ", extent - 1,
                                " does not fit the elements of out");

  using job = top_k_job<In, Value, Index, presence_for<In, Ps...>>;
  if (!given.reads(to) && !given.reads(at)) return job::run_into(given, along, to, at);
  const heap_array own_values(shape, sizeof(Value));
  const heap_array own_indices(shape, sizeof(Index));
  job::run_into(given, along, own_values, own_indices);
  copy_array(copier<Value>(), to, own_values);
  copy_array(copier<Index>(), at, own_indices);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
