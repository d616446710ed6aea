#pragma once

#include <guardiv/kernel/reduce.hpp>
#include <guardiv/ops/stage.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// A reduction of kernel/reduce.hpp with its type erased.
struct reducer {
  kernel along;
  kernel across;
  kernel merge;
  /// What the values pass through on their way to the kernels, if anything, and their size after.
  kernel convert;
  std::int64_t input_size;
  const void* identity;
  std::int64_t field_size;
  int fields = 1;
  int carried = 0;
  const void* parameters = nullptr;

  /// Sets `count` states to the identity. Their carried fields repeat the first `period` of `like`.
  void reset(const plane& states, std::int64_t count, const plane* like = nullptr,
             std::int64_t period = 0) const {
    for (int f = 0; f < (like == nullptr ? fields - carried : fields); ++f) {
      const bool own = f < fields - carried;
      const std::int64_t first = own ? field_size : period * field_size;
      __builtin_memcpy(states.at(f),
                       own ? static_cast<const std::byte*>(identity) + f * field_size : like->at(f),
                       static_cast<std::size_t>(first));
      repeat_bytes(states.at(f), first, count * field_size);
    }
  }

  void merge_into(const plane& to, const plane& from, std::int64_t count) const {
    merge({1, count, {to, from}, parameters});
  }
};

/// For values of type `In`, which are converted if `Op` takes another.
template <class Op, element In = typename Op::input>
reducer reducer_for() {
  return {kernel_for<along_kernel<Op>>(),
          kernel_for<across_kernel<Op>>(),
          kernel_for<merge_kernel<Op>>(),
          converter<typename Op::input, In>(),
          sizeof(typename Op::input),
          Op::identity,
          sizeof(typename Op::field),
          Op::fields,
          Op::carried};
}

template <class Op>
inline constexpr std::int64_t state_size_of = Op::fields * sizeof(typename Op::field);

/// The states of a batch of outputs, with a row for each field.
class state_table {
 public:
  static constexpr std::int64_t bytes = 2 * stage_bytes;

  /// How many states of this size a table holds.
  static constexpr std::int64_t capacity(std::int64_t state_size) {
    return bytes / state_size / 32 * 32;
  }

  explicit state_table(const reducer& r)
      : states_{memory_, capacity(r.fields * r.field_size) * r.field_size, r.field_size} {}
  state_table(const state_table&) = delete;
  state_table& operator=(const state_table&) = delete;
  ~state_table() = default;

  [[nodiscard]] const plane& states() const { return states_; }

  template <class T>
  [[nodiscard]] T* field(int f) const {
    return reinterpret_cast<T*>(states_.at(f));
  }

 private:
  alignas(64) mutable std::byte memory_[bytes];
  plane states_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
