#pragma once

#include <guardiv/array/operand.hpp>

// Whether arrays share memory. Comparing address ranges is not enough: two channels of one image
// interleave without touching.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Decides whether Σ step·x can lie in an interval, each whole x being in [0, its limit].
class bounded_sum {
 public:
  void add(std::int64_t step, std::int64_t limit) {
    if (step == 0 || limit == 0) return;
    int i = 0;
    while (i < count_ && terms_[i].step > step) ++i;
    if (i == count_ || terms_[i].step != step) {
      for (int j = count_++; j > i; --j) terms_[j] = terms_[j - 1];
      terms_[i] = {step, 0};
    }
    terms_[i].limit += limit;
    reach_ += step * limit;
  }

  /// The problem is NP-hard in general, so a search that runs too long answers yes. Strides that
  /// come from slicing and transposing take a few steps.
  [[nodiscard]] bool may_reach(std::int64_t low, std::int64_t high) const {
    int budget = 1 << 20;
    return search(0, reach_, low, high, budget);
  }

 private:
  GUARDIV_NOINLINE bool search(int i, std::int64_t reach, std::int64_t low, std::int64_t high,
                               int& budget) const {
    if (high < 0 || low > reach) return false;
    if (i == count_ || --budget < 0) return true;
    std::int64_t divisor = 0;
    for (int j = i; j < count_; ++j) divisor = gcd(terms_[j].step, divisor);
    if (high / divisor * divisor < low) return false;
    if (!passes_each_split(i, reach, low, high, budget)) return false;
    const auto [step, limit] = terms_[i];
    const std::int64_t rest = reach - step * limit;
    const std::int64_t first = low > rest ? (low - rest + step - 1) / step : 0;
    for (std::int64_t x = first; x <= lesser(limit, high / step); ++x) {
      if (search(i + 1, rest, low - x * step, high - x * step, budget)) return true;
    }
    return false;
  }

  /// The larger terms only ever add up to a multiple of their common divisor, and the smaller ones
  /// must make up the rest. That tells stepped slices apart at once, however long they are.
  bool passes_each_split(int first, std::int64_t reach, std::int64_t low, std::int64_t high,
                         int& budget) const {
    constexpr int most_tries = 4;
    std::int64_t divisor = 0;
    for (int i = first; i + 1 < count_; ++i) {
      divisor = gcd(terms_[i].step, divisor);
      reach -= terms_[i].step * terms_[i].limit;
      if (i == first || (high - low + reach) / divisor >= most_tries) continue;
      bool met = false;
      for (std::int64_t m = high / divisor * divisor; !met && m >= 0 && m + reach >= low;
           m -= divisor)
        met = search(i + 1, reach, low - m, high - m, budget);
      if (!met) return false;
    }
    return true;
  }

  static std::int64_t gcd(std::int64_t a, std::int64_t b) { return b == 0 ? a : gcd(b, a % b); }

  struct term {
    std::int64_t step;
    std::int64_t limit;
  };
  term terms_[2 * max_axes] = {};  // Largest step first.
  int count_ = 0;
  std::int64_t reach_ = 0;
};

/// The addresses of an array's lowest and highest byte.
struct address_range {
  std::int64_t low;
  std::int64_t high;

  explicit address_range(const strided& x)
      : low(reinterpret_cast<std::intptr_t>(x.data)), high(low + x.element_size - 1) {
    GUARDIV_NO_UNROLL
    for (int i = 0; i < x.shape.size(); ++i) {
      const std::int64_t reach = (x.shape[i] - 1) * x.strides[i] * x.element_size;
      low += lesser<std::int64_t>(reach, 0), high += greater<std::int64_t>(reach, 0);
    }
  }
};

/// Whether two arrays share a byte, given their ranges.
GUARDIV_NOINLINE inline bool may_interleave(const strided& a, const address_range& first,
                                            const strided& b, const address_range& second) {
  if (element_count(a.shape) == 0 || element_count(b.shape) == 0) return false;
  // Counting `a` up from its lowest byte and `b` down from its highest, the two must meet.
  bounded_sum steps;
  const strided* const both[] = {&a, &b};
  for (const strided* x : both) {
    for (int i = 0; i < x->shape.size(); ++i) {
      const auto stride = static_cast<std::int64_t>(unsigned_abs(x->strides[i]));
      steps.add(stride * x->element_size, x->shape[i] - 1);
    }
  }
  const std::int64_t gap = second.high - first.low;
  return steps.may_reach(gap - (a.element_size - 1) - (b.element_size - 1), gap);
}

GUARDIV_NOINLINE inline bool may_overlap(const strided& a, const strided& b,
                                         const address_range& second) {
  const address_range first(a);
  return first.high >= second.low && second.high >= first.low &&
         may_interleave(a, first, b, second);
}

inline bool may_overlap(const strided& a, const strided& b) {
  return may_overlap(a, b, address_range(b));
}

/// Whether two positions of a layout that is not empty may be one element.
GUARDIV_NOINLINE inline bool may_overlap_itself(const layout& l) {
  const auto stride = [&](int i) { return static_cast<std::int64_t>(unsigned_abs(l.strides[i])); };
  const auto below = [&](int j, int i) {
    return stride(j) < stride(i) || (stride(j) == stride(i) && j < i);
  };
  for (int i = 0; i < l.shape.size(); ++i) {
    if (l.shape[i] == 1) continue;
    std::int64_t reach = 0;
    for (int j = 0; j < l.shape.size(); ++j)
      reach += below(j, i) ? stride(j) * (l.shape[j] - 1) : 0;
    if (stride(i) > reach) continue;
    // Can one or more steps along this axis be undone by steps either way along the smaller ones?
    bounded_sum steps;
    steps.add(stride(i), l.shape[i] - 2);
    for (int j = 0; j < l.shape.size(); ++j) {
      if (below(j, i)) steps.add(stride(j), 2 * (l.shape[j] - 1));
    }
    if (steps.may_reach(reach - stride(i), reach - stride(i))) return true;
  }
  return false;
}

/// Whether `x`, broadcast to the shape of `out`, has each element where `out` has it.
inline bool coincides(const strided& x, const strided& out) {
  bool same = x.data == out.data && x.element_size == out.element_size;
  const int rank = out.shape.size();
  for (int i = 0; same && i < rank; ++i) {
    same = broadcast_stride(x, i, rank) == broadcast_stride(out, i, rank);
  }
  return same;
}

/// Refuses an output of the wrong shape, or one that would be written twice somewhere.
GUARDIV_NOINLINE inline void check_output(const char* function, const layout& out,
                                          const dims& shape) {
  if (out.shape != shape)
    fail<shape_error>(function, "out has shape ", out.shape, ", but the result has shape ", shape);
  // In most arrays each axis steps over all the later ones.
  bool nested = true;
  GUARDIV_NO_UNROLL
  for (std::int64_t i = shape.size() - 1, reach = 0; i >= 0;
       reach += out.strides[i] * (shape[i] - 1), --i)
    nested &= out.strides[i] > reach || shape[i] == 1;
  if (!nested && element_count(shape) > 0 && may_overlap_itself(out))
    fail<shape_error>(function, "out, of shape ", shape, " and strides ", out.strides,
                      ", overlaps itself");
}

/// What a function does to the axes that it is given.
enum class result_axes { dropped, kept, whole };

/// Checks an output of a call along `axes` of `shape`, and gives it with all the axes. Under
/// `dropped`, it may have kept them all the same.
inline strided with_all_axes(const char* function, const strided& out, const dims& shape,
                             axis_set axes, result_axes rule) {
  const bool kept = rule != result_axes::dropped || out.shape.size() == shape.size();
  check_output(function, out, reduced_shape(shape, rule == result_axes::whole ? 0 : axes, kept));
  strided all({}, out.data, out.element_size);
  for (int i = 0, own = 0; i < shape.size(); ++i) {
    const bool is_given = kept || !contains(axes, i);
    all.shape.push_back(is_given ? out.shape[own] : 1);
    all.strides.push_back(is_given ? out.strides[own++] : 0);
  }
  return all;
}

inline void require_apart(const char* function, const strided& out, const strided& other) {
  if (may_overlap(out, other)) fail<shape_error>(function, "the two outputs overlap each other");
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
