#pragma once

#include <guardiv/engine/reduce.hpp>
#include <guardiv/kernel/top_k.hpp>
#include <guardiv/scalar/exact_integer.hpp>

namespace guardiv {
namespace detail::inline GUARDIV_ABI {

template <element In, element Value, element Index, presence P>
struct top_k_job {
  // Narrow elements are ranked in 32 bits.
  using T = std::conditional_t<(sizeof(In) < 4),
                               std::conditional_t<floating<In>, float, std::int32_t>, In>;
  using search = top_k_kernel<In, T, drops_nan(P)>;

  std::int64_t k;
  /// The bytes from one result of a row to the next.
  std::int64_t value_stride;
  std::int64_t index_stride;

  static void run(const void* self, group& g) {
    const auto& job = *static_cast<const top_k_job*>(self);
    const std::int64_t bytes = job.k * std::int64_t{sizeof(candidate)};
    const buffer large = bytes > stage_bytes ? buffer(bytes) : buffer();
    auto* const heap = bytes > stage_bytes ? large.get<candidate>() : g.room.take<candidate>(job.k);
    for (std::int64_t i = 0; i < g.size; ++i) {
      const group one = g.part(i, 1);
      candidates best{heap, job.k};
      elements{one, 0}.for_each_piece<In>([&](std::int64_t first, std::int64_t n,
                                              const std::uint8_t* mask, const In* x) {
        const plane out = dense(&best, 0, 0);
        const plane inputs[] = {dense(as_bytes(x), 0, 0), dense(as_bytes(mask), 0, 0)};
        kernel_for<search>()({1, n, &out, inputs, nullptr, traffic::cached, false, {first, 0, 1}});
      });
      best.sort();
      for (std::int64_t j = 0; j < job.k; ++j) {
        write(one.out().data + j * job.value_stride, value_of(heap[j].key));
        write(one.second_out().data + j * job.index_stride, static_cast<Index>(heap[j].position));
      }
    }
  }

  static void count_present(const void* self, group& g, std::int64_t& least) {
    for (std::int64_t i = 0; i < g.size; ++i) {
      std::int64_t present = 0;
      elements{g, i}.for_each<In>([&](In x) {
        if constexpr (drops_nan(P)) present -= is_nan(x) ? 1 : 0;
        ++present;
      });
      if (present < static_cast<const top_k_job*>(self)->k) note_refusal(g, i, least);
    }
  }

  static void refuse(const char* function, std::int64_t row) {
    fail<std::invalid_argument>(function, "row ", row, " has fewer than k elements present");
  }

  static Value value_of(std::int64_t key) {
    const T x = search::keys::value(static_cast<typename search::keys::type>(key));
    if constexpr (integer<In> && integer<Value>)
      return exact_integer(int128{x}).template as<Value>("top_k");
    return convert<Value>(x);
  }

  /// The outputs overlap nothing.
  static void run_into(const call_arrays& call, int axis, strided values, strided indices) {
    const top_k_job self{values.shape[axis], values.strides[axis] * values.element_size,
                         indices.strides[axis] * indices.element_size};
    values.shape[axis] = indices.shape[axis] = 1;
    const strided* const inputs[] = {&call.values};
    group_job job{call.function, inputs,       1, call.mask, &values, &indices,
                  call.axes,     call.threads, 8, false,     &self,   &run};
    if constexpr (drops_some(P)) job.on_trial = &count_present, job.refuse = &refuse;
    run_groups(job);
  }
};

struct top_k_kernels {
  using list = types<top_k_kernel<float, float, false>, top_k_kernel<double, double, false>,
                     top_k_kernel<half, float, false>, top_k_kernel<bfloat16, float, false>>;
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
  const given_arrays<X, In, Ps...> given("top_k", x, single_axis("top_k", axis), policies...);
  const int along = __builtin_ctz(given.axes);
  const auto to = operand_of(values);
  const auto at = operand_of(indices);
  dims shape = given.values.shape;
  const std::int64_t extent = shape[along];
  if (to.shape.size() == shape.size()) shape[along] = to.shape[along];
  check_output("top_k", to, shape);
  check_output("top_k", at, shape);
  if (shape[along] > extent)
    fail<shape_error>("top_k", "k is ", shape[along], ", but the axis has only ", extent,
                      " elements");
  if (element_count(shape) == 0) return;
  if (may_overlap(to, at)) fail<shape_error>("top_k", "the two outputs overlap each other");
  if (!holds<Index>(extent - 1))
    fail<std::invalid_argument>("top_k", "position ", extent - 1,
                                " does not fit the elements of out");

  using job = top_k_job<In, Value, Index, presence_for<In, Ps...>>;
  if (!given.any_array([&](const strided& a) { return may_overlap(a, to) || may_overlap(a, at); }))
    return job::run_into(given, along, to, at);
  const heap_array own_values(shape, sizeof(Value));
  const heap_array own_indices(shape, sizeof(Index));
  job::run_into(given, along, own_values, own_indices);
  copy_array(copier<Value>(), to, own_values);
  copy_array(copier<Index>(), at, own_indices);
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv
