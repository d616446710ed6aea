#pragma once

#include <guardiv/engine/check.hpp>
#include <guardiv/engine/reduce.hpp>
#include <guardiv/kernel/divide.hpp>
#include <guardiv/kernel/sum.hpp>

// What the reductions that add floats share. Their results are doubles until they are stored.

namespace guardiv::detail::inline GUARDIV_ABI {

template <element In, element Out, class... Ps>
auto accumulation_type(const Ps&... policies) {
  using usual = std::conditional_t<integer<In>, double,
                                   compute_t<In, std::conditional_t<floating<Out>, Out, In>>>;
  const auto chosen = pick<kind::accumulation>(accumulate_in<usual>, policies...);
  static_assert(!std::same_as<decltype(chosen), const exact_policy>,
                "guardiv: only sum and mean can be exact.");
  using C = typename decltype(chosen)::type;
  static_assert(sizeof(C) >= sizeof(compute_t<In>),
                "guardiv: accumulate_in cannot be narrower than the elements.");
  return C{};
}

/// The type that blocks of `In` are added in, on their way to `Out`.
template <element In, element Out, class... Ps>
using accumulation_t = decltype(accumulation_type<In, Out>(std::declval<Ps>()...));

/// What a statistic of `In` is returned as.
template <element In>
using statistic_t = std::conditional_t<floating<In>, compute_t<In>, double>;

template <std::floating_point C>
bool all_finite(C* values, std::int64_t n) {
  if (n == 1) return is_finite(*values);
  bool found = false;
  const bit_range<uint_like<C>> not_finite{format_t<C>::infinity, format_t<C>::infinity, 0, &found};
  run_kernel(kernel_for<scan_kernel<uint_like<C>>>(), &not_finite, 1, n, {}, dense(values, 0, 0));
  return !found;
}

template <std::floating_point C>
void divide_all(C* values, std::int64_t n, std::int64_t count) {
  const auto divisor = static_cast<C>(count);
  if (count != 1) run_flat<true>(division_map<C, C, unguarded_rule>{}, n, values, values, &divisor);
}

/// One or two sums for an output, both multiplied by `scale` to keep them in range.
struct scaled_sums {
  double sum;
  double second;
  double scale;
};

/// Those of a group.
struct totals {
  double* sums;
  double* seconds = sums;
  /// Of each scale, or null if all are 1.
  std::int16_t* exponents = nullptr;

  scaled_sums operator[](std::int64_t i) const {
    return {sums[i], seconds[i], exponents == nullptr ? 1 : power_of_two<double>(exponents[i])};
  }

  /// Stores each first sum over `divisor`.
  template <element Out>
  void store(const group& g, std::int64_t divisor) const {
    divide_all(sums, g.size, divisor);
    for (std::int64_t i = 0; exponents != nullptr && i < g.size; ++i) sums[i] /= (*this)[i].scale;
    g.store<Out>(sums);
  }
};

/// The totals of a `floating_sum` over elements of type `In`. Where they left its range, they can
/// be taken again from elements that are scaled by a power of two.
template <accumulator A, element In, element... More>
class floating_totals : public totals {
  using C = typename A::compute;

 public:
  static constexpr std::int64_t bytes_per_output = sizeof(state_of<A>);

  explicit floating_totals(group& g) : floating_totals(g, g.take_table<A>()) {}

  /// To be set before `run`, if the terms have centres.
  [[nodiscard]] double* centres() const { return table_.field(A::fields - 1); }

  const totals& run() {
    exponents = nullptr;
    pass(group_, table_, nullptr);
    if (group_.count() == 0)
      __builtin_memset(sums, 0, static_cast<std::size_t>(group_.size) * sizeof(double));
    return *this;
  }

  /// `run`, and for a first sum that is not finite a second try. It may have overflowed on the way,
  /// which scaled down it cannot; and what that loses to underflow is nothing beside such large
  /// terms.
  const totals& run_without_overflow() {
    run();
    if constexpr (can_overflow) {
      if (!all_finite(sums, group_.size))
        try_again<sizeof(C) == 8 ? -64 : -6>(
            [this](std::int64_t i) { return !is_finite(sums[i]); });
    }
    return *this;
  }

  /// Whether elements have the whole range of the type that they are added in.
  static constexpr bool can_overflow =
      floating<In> && !std::same_as<In, half> && sizeof(compute_t<In>) == sizeof(C);

  template <int Exponent, class Wanted>
  GUARDIV_NOINLINE void try_again(const Wanted& wanted) {
    std::int64_t first = 0;
    while (first < group_.size && !wanted(first)) ++first;
    if (first == group_.size || group_.count() == 0) return;
    if (exponents == nullptr) {
      if (room_ == nullptr) room_ = group_.room.take<std::int16_t>(group_.size);
      exponents = room_;
      for (std::int64_t i = 0; i < group_.size; ++i) exponents[i] = 0;
    }
    group_.for_each_part(wanted, [&](std::int64_t offset, group part) {
      floating_totals again(part);
      for (std::int64_t i = 0; A::carried != 0 && i < part.size; ++i)
        again.centres()[i] = centres()[offset + i] * power_of_two<double>(Exponent);
      using input = held_t<nth<0, typename A::inputs>>;
      pass(part, again.table_, kernel_for<map_kernel<conversion<input, In, Exponent>>>());
      for (std::int64_t i = 0; i < part.size; ++i) {
        if (!wanted(offset + i)) continue;
        exponents[offset + i] = Exponent;
        seconds[offset + i] = again.seconds[i];
        sums[offset + i] = again.sums[i];
      }
    });
  }

 private:
  static constexpr int pitch = wide_total<C>::fields;

  floating_totals(group& g, const state_table<A>& table)
      : totals{table.field(0), table.field((A::terms::sums - 1) * pitch)},
        table_(table),
        group_(g) {}

  static void pass(const group& g, const state_table<A>& table, kernel convert) {
    g.accumulate<In, More...>(A{}, table, convert);
    if constexpr (pitch == 2) {
      for (int f = 0; f < 2 * A::terms::sums; f += 2)
        run_flat(settle_map{}, g.size, table.field(f), table.field(f), table.field(f + 1));
    }
  }

  state_table<A> table_;
  group& group_;
  std::int16_t* room_ = nullptr;
};

/// For `Terms` of `In` that are added in `C`. Only the plain sum has kernels that read 16-bit
/// floats. The others have them staged.
template <element In, std::floating_point C, class Terms>
using totals_of = floating_totals<
    floating_sum<std::conditional_t<std::same_as<Terms, value_terms<false>> && floating<In>, In, C>,
                 C, Terms>,
    In>;

}  // namespace guardiv::detail::inline GUARDIV_ABI
