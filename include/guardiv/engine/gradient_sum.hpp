#pragma once

#include <guardiv/engine/check.hpp>
#include <guardiv/engine/totals.hpp>
#include <guardiv/kernel/gradient.hpp>
#include <guardiv/scalar/running_sum.hpp>

// The gradient of an operand that was broadcast is a sum of terms.

namespace guardiv::detail::inline GUARDIV_ABI {

inline constexpr const char* backward = "divide_backward";

/// `out` takes doubles, and `sums` are doubles of its shape.
inline void store_sums(const feed& out, const strided& sums) {
  feed feeds[] = {out, input_as<double, double>(sums)};
  run_job({feeds, 1, 2, kernel_for<map_kernel<conversion<double, double>>>()}, sums.shape);
}

inline heap_array& cleared(heap_array& x) {
  __builtin_memset(x.data, 0, static_cast<std::size_t>(element_count(x.shape) * x.element_size));
  return x;
}

/// The terms of one box at a time are written to a buffer that stays in the cache, and their sums
/// are added to totals of the operand's shape.
template <std::floating_point C>
class gradient_sum {
 public:
  /// `out` takes doubles. If it is null, there is nothing to do.
  gradient_sum(const feed* out, const box_plan& plan)
      : out_(out),
        totals_(out != nullptr ? out->array->shape : dims{0}, sizeof(total)),
        terms_(out != nullptr ? plan.largest : dims{0}, sizeof(C)) {
    cleared(totals_);
    std::int64_t stride = 1;
    for (int i = 0; out != nullptr && i < plan.outward.size();
         stride *= plan.largest[plan.outward[i++]])
      terms_.strides[plan.outward[i]] = stride;
  }

  /// Points an output of the map at the buffer.
  void receive(const box& b, feed& output) {
    if (out_ == nullptr) return;
    terms_.shape = b.extents;
    output = output_as<C, C>(terms_);
  }

  void add_terms(const box& b) {
    if (out_ == nullptr) return;
    const strided part = b.cut(totals_);
    axis_set repeated = 0;
    for (int i = 0; i < part.shape.size(); ++i) repeated |= axis_set{part.strides[i] == 0} << i;
    const strided* const terms = &terms_;
    run_groups({backward, &terms, 1, nullptr, &part, nullptr, repeated, workers{},
                sums::bytes_per_output, false, nullptr, &add_group});
  }

  void store() {
    const std::int64_t n = element_count(totals_.shape);
    for (std::int64_t i = 0; i < n; ++i) {
      const auto t = read<total>(totals_.data + i * totals_.element_size);
      write(totals_.data + i * 8, sizeof(C) == 4 ? t.plain.sum : t.value());
    }
    if (n > 0) store_sums(*out_, {totals_, totals_.data, sizeof(double)});
  }

 private:
  using sums = totals_of<C, C, value_terms<>>;

  using total = running_sum<double, true>;

  static void add_group(const void* /*self*/, group& g) {
    const totals part = sums(g).run_without_overflow();
    const plane out{g.out().data, g.out().row, g.out().output};
    for (std::int64_t i = 0, r = 0, c = 0; i < g.size; ++i, ++c) {
      if (c == g.width) c = 0, ++r;
      total& t = *reinterpret_cast<total*>(out.at(r, c));
      const double x = part.exponents != nullptr ? part[i].sum / part[i].scale : part[i].sum;
      if constexpr (sizeof(C) == 8) {
        t.plain = t.plain + x;
        t.scaled = t.scaled + opaque(part[i].sum * (0x1p-64 / part[i].scale));
      } else {
        t.plain.sum += x;
      }
    }
  }

  const feed* out_;
  heap_array totals_;
  heap_array terms_;
};

/// The feeds of a `gradient_map`.
enum { grad_a_feed, grad_b_feed, grad_feed, a_feed, b_feed, gradient_feeds };

/// Runs a job with `row_gradient_kernel` in place of its own, if many long rows share their b.
/// `grad_b` takes doubles.
inline bool run_row_gradient(map_job job, kernel by_rows, const feed& grad_b, const dims& shape) {
  const std::int64_t count = element_count(grad_b.array->shape);
  if (count == 0 || element_count(shape) / count < gradient_rows) return false;
  heap_array totals(grad_b.array->shape, sizeof(double));
  job.feeds[grad_b_feed] = output_as<double, double>(totals);
  alignas(64) std::byte room[64];
  const loop_nest nest = job.loops(shape, {room, sizeof room});
  if (nest.extent(0) < map_walker::long_row || nest.stride(totals, 0) != sizeof(double))
    return false;
  cleared(totals);
  job.general = by_rows;
  job.memory = traffic_for(element_count(shape) * 4, 0);
  job.block_bytes = gradient_stage_bytes;
  job.deep = deep_gradient_blocks(element_count(shape));
  run_job(job, shape);
  store_sums(grad_b, totals);
  return true;
}

/// Runs a job of `gradient_map` on one thread, since the order of a sum must not depend on their
/// number. The outputs that are `summed` take doubles; the others are null there.
template <std::floating_point C, class Rule>
void run_summed_gradient(map_job job, const feed* const (&summed)[2], const dims& shape) {
  job.threads = {};
  if constexpr (std::same_as<C, float>) {
    const kernel by_rows = kernel_for<row_gradient_kernel<Rule>>();
    const feed second = job.feeds[grad_b_feed];
    if (summed[grad_a_feed] == nullptr &&
        run_row_gradient(job, by_rows, *summed[grad_b_feed], shape))
      return;
    job.feeds[grad_b_feed] = second;
  }
  const box_plan plan(shape, *job.feeds[a_feed].array);
  gradient_sum<C> sums[] = {{summed[grad_a_feed], plan}, {summed[grad_b_feed], plan}};
  plan.for_each_box([&](const box& b) {
    feed feeds[gradient_feeds];
    strided parts[gradient_feeds];
    for (int k = 0; k < gradient_feeds; ++k) {
      feeds[k] = job.feeds[k];
      if (feeds[k].array != nullptr) feeds[k].array = &(parts[k] = b.cut(*feeds[k].array));
      if (k < job.outputs) sums[k].receive(b, feeds[k]);
    }
    run_job({feeds, job.outputs, job.count, job.general, job.parameters}, b.extents);
    for (auto& sum : sums) sum.add_terms(b);
  });
  for (auto& sum : sums) sum.store();
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
