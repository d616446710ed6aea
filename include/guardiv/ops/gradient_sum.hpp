#pragma once

#include <guardiv/ops/reduction_call.hpp>
#include <guardiv/ops/sum.hpp>

namespace guardiv::detail::inline GUARDIV_ABI {

/// A box of positions in a shape.
struct box {
  dims start;
  dims extents;

  /// The part of `x`, which broadcasts to the shape, that the box covers.
  strided cut(strided x, layout& where) const {
    where = {extents, extents};
    for (int i = 0; i < extents.size(); ++i) {
      where.strides[i] = broadcast_stride(*x.where, i, extents.size());
      if (where.strides[i] == 0) where.shape[i] = 1;
      x.data += start[i] * where.strides[i] * x.element_size;
    }
    return {x.data, &where, x.element_size};
  }
};

/// `out` takes doubles, and `totals` are doubles of its shape.
inline void store_totals(const operand& out, const strided& totals) {
  run_elementwise({kernel_for<convert_kernel<double, double>>(), nullptr, out,
                   input_as<double, double>(totals)},
                  totals.shape());
}

/// The gradient of an operand that was broadcast. The terms of one box at a time are written to a
/// buffer that stays in the cache, and their sums are added to totals of the operand's shape.
template <std::floating_point C>
class gradient_sum {
 public:
  gradient_sum() = default;

  /// The buffer has its axes in the order of `outward`.
  gradient_sum(const dims& operand_shape, const dims& largest_box, const dims& outward)
      : where_(row_major("divide_backward", operand_shape, sizeof(total))),
        totals_(element_count(operand_shape) * std::int64_t{sizeof(total)}),
        terms_(element_count(largest_box) * std::int64_t{sizeof(C)}),
        terms_where_{largest_box, largest_box} {
    __builtin_memset(totals_.get(), 0,
                     static_cast<std::size_t>(element_count(operand_shape)) * sizeof(total));
    std::int64_t stride = 1;
    for (const std::int64_t axis : outward) {
      terms_where_.strides[axis] = stride;
      stride *= largest_box[axis];
    }
  }

  /// Where the terms of a box go.
  operand terms(const box& b) {
    terms_where_.shape = b.extents;
    return output_as<C, C>({terms_.get(), &terms_where_, sizeof(C)});
  }

  void add_terms(const box& b) {
    layout where;
    const strided totals = b.cut({totals_.get(), &where_, sizeof(total)}, where);
    axis_set repeated = 0;
    for (int i = 0; i < where.shape.size(); ++i) repeated |= axis_set{where.strides[i] == 0} << i;
    run_reduction(task_for("divide_backward", adder{}), {totals, terms(b)}, repeated);
  }

  /// `out` takes doubles.
  void store(const operand& out) {
    const std::int64_t n = element_count(where_.shape);
    if (n == 0) return;
    for (std::int64_t i = 0; i < n; ++i) {
      const total t = totals_.get<total>()[i];
      const double sum = compensated_value{}(t.sum, t.lost);
      totals_.get<double>()[i] = sizeof(C) == 4 || is_finite(sum) ? sum : t.scaled * 0x1p64;
    }
    store_totals(out, {totals_.get(), &where_, sizeof(double)});
  }

 private:
  struct total {
    double sum;
    double lost;
    /// The sum times 2^-64, for where doubles overflow on the way.
    double scaled;
  };

  struct adder {
    using Totals = floating_totals<C, C, value_terms<false>>;
    static constexpr std::int64_t state_size = Totals::state_size;

    void operator()(const output_batch& batch) const {
      Totals part(batch);
      part.run_without_overflow();
      const plane out = batch.out();
      const double* sums = part.sums();
      for (std::int64_t i = 0, n = batch.size(); i < n; ++i) {
        total& t = *reinterpret_cast<total*>(out.at(0, i));
        const double x = part.rescaled() ? sums[i] / part.scale(i) : sums[i];
        if constexpr (sizeof(C) == 8) {
          t.lost += lost_in_sum(t.sum, x, t.sum + x);
          t.scaled += opaque(sums[i] * (0x1p-64 / part.scale(i)));
        }
        t.sum += x;
      }
    }
  };

  layout where_;
  buffer totals_;
  buffer terms_;
  layout terms_where_;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
