#pragma once

#include <guardiv/kernel/divide.hpp>
#include <guardiv/kernel/scan.hpp>
#include <guardiv/kernel/sum.hpp>
#include <guardiv/ops/engine.hpp>
#include <guardiv/policy/reduction.hpp>

// What the reductions that add floats share. Their results are doubles until they are stored.

namespace guardiv::detail::inline GUARDIV_ABI {

template <element In, element Out, policy... Ps>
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
template <element In, element Out, policy... Ps>
using accumulation_t = decltype(accumulation_type<In, Out>(std::declval<Ps>()...));

/// What a statistic of `In` is returned as.
template <element In>
using statistic_t = std::conditional_t<floating<In>, compute_t<In>, double>;

template <element In, policy... Ps>
inline constexpr bool skips_nan = floating<In>&& has<kind::missing, Ps...>;

template <std::floating_point C>
bool all_finite(C* values, std::int64_t n) {
  if (n == 1) return is_finite(*values);
  bool found = false;
  const bit_range<uint_like<C>> not_finite{format_t<C>::infinity, format_t<C>::infinity, 0, &found};
  kernel_for<scan_kernel<uint_like<C>>>()({1, n, {{}, dense(values, n, sizeof(C))}, &not_finite});
  return !found;
}

template <std::floating_point C>
void divide_all(C* values, std::int64_t n, std::int64_t count) {
  auto divisor = static_cast<C>(count);
  const plane row = dense(values, n, sizeof(C));
  const divider<C, unguarded_rule, true_quotient> plain{};
  if (count == 1) return;
  kernel_for<divide_rows_kernel<C, C, unguarded_rule, true_quotient>>()(
      {1, n, {row, row, dense(&divisor, 0, 0)}, &plain});
}

/// The sums of some `Terms` of `In`, added in `C`, for each output of a batch. Where they left the
/// range of `C`, they can be taken again from elements that are scaled by a power of two.
template <element In, std::floating_point C, class Terms, floating Staged = C>
class floating_totals {
  // Only the plain sum has kernels that read 16-bit floats. The others have them staged.
  using input =
      std::conditional_t<std::same_as<Terms, value_terms<false>> && floating<In>, In, Staged>;
  using Op = floating_sum<input, C, Terms>;
  static constexpr int centre_field = Op::fields - 1;

 public:
  static constexpr std::int64_t state_size = state_size_of<Op>;

  /// The type that the sum of a short tuple can be stored as with no wider total, or void.
  using short_sum =
      std::conditional_t<std::same_as<Terms, value_terms<false>> && std::same_as<In, C>, C, void>;

  explicit floating_totals(const output_batch& batch) : batch_(batch) {}

  /// To be set before `run`, if the terms have centres.
  [[nodiscard]] double* centres() const { return table_.template field<double>(centre_field); }

  /// Sum `k` of each output, times its scale.
  [[nodiscard]] double* sums(int k = 0) const { return sums_in(table_, k); }

  [[nodiscard]] double scale(std::int64_t i) const {
    return rescaled_ ? power_of_two<double>(exponents_[i]) : 1;
  }
  [[nodiscard]] bool rescaled() const { return rescaled_; }

  void run() {
    rescaled_ = false;
    pass(batch_, reducer_, table_);
    if (batch_.count() == 0)
      __builtin_memset(sums(), 0, static_cast<std::size_t>(batch_.size()) * sizeof(double));
  }

  /// `run`, and for a first sum that is not finite a second try. It may have overflowed on the way,
  /// which scaled down it cannot; and what that loses to underflow is nothing beside such large
  /// terms.
  void run_without_overflow() {
    run();
    if constexpr (floating<In> && !std::same_as<In, half> && sizeof(compute_t<In>) == sizeof(C)) {
      if (all_finite(sums(), batch_.size())) return;
      try_again<sizeof(C) == 8 ? -64 : -6>(
          [this](std::int64_t i) { return !is_finite(sums()[i]); });
    }
  }

  template <int Exponent, class Wanted>
  GUARDIV_NOINLINE void try_again(const Wanted& wanted) {
    if (batch_.count() == 0) return;
    batch_.for_each_part(wanted, [&](std::int64_t first, const output_batch& part) {
      for (std::int64_t i = 0; !rescaled_ && i < batch_.size(); ++i) exponents_[i] = 0;
      rescaled_ = true;
      reducer scaled = reducer_;
      scaled.convert = kernel_for<scale_kernel<input, In, Exponent>>();
      const state_table table(scaled);
      for (std::int64_t i = 0; Op::carried != 0 && i < part.size(); ++i) {
        table.field<double>(centre_field)[i] =
            centres()[first + i] * power_of_two<double>(Exponent);
      }
      pass(part, scaled, table);
      for (std::int64_t i = 0; i < part.size(); ++i) {
        if (!wanted(first + i)) continue;
        exponents_[first + i] = Exponent;
        for (int k = 0; k < Terms::sums; ++k) sums(k)[first + i] = sums_in(table, k)[i];
      }
    });
  }

 private:
  static double* sums_in(const state_table& table, int k) {
    return table.field<double>(k * wide_total<C>::fields);
  }

  static void pass(const output_batch& batch, const reducer& r, const state_table& table) {
    batch.reduce(r, table);
    if constexpr (wide_total<C>::fields == 2) {
      for (int k = 0; k < Terms::sums; ++k) {
        const plane sum = table.states().from(2 * k, 0);
        kernel_for<settle_kernel>()({1, batch.size(), {sum, sum, sum.from(1, 0)}});
      }
    }
  }

  reducer reducer_ = reducer_for<Op, In>();
  state_table table_{reducer_};
  const output_batch& batch_;
  std::int16_t exponents_[state_table::capacity(state_size)];
  bool rescaled_ = false;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
