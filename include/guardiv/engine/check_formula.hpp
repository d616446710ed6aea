#pragma once

#include <guardiv/engine/group_job.hpp>
#include <guardiv/scalar/rule.hpp>

// The `checked` guard on a denominator that is a formula.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Lowers `least` to the position of each denominator that is refused.
template <floating C>
struct first_invalid {
  C epsilon;
  std::int64_t* least;

  template <element B>
  static void scan(const void* self, group& g) {
    const auto& own = *static_cast<const first_invalid*>(self);
    elements{g, 0}.for_each_piece<B>([&](std::int64_t first, std::int64_t n,
                                         const std::uint8_t* /*mask*/, const B* d) {
      const auto invalid = [&]<class V>(std::int64_t i, V)
                               GUARDIV_ALWAYS { return !exceeds(lanes_in<V>(d, i), own.epsilon); };
      if (!any_of_lanes<C>(n, invalid)) return;
      for (std::int64_t i = 0; i < n; ++i) {
        if (invalid(i, C{}))
          *own.least = lesser(*own.least, g.offset(g.other(reduction_loops::positions), first + i));
      }
    });
  }
};

/// Throws for the first denominator that `g` refuses. A formula is made an extra time for this.
template <floating C, element D, element B>
void check_formula(const char* function, const operand<B>& b, const checked& g) {
  std::int64_t least = limits<std::int64_t>::max();
  const first_invalid<C> search{bind_epsilon<C, D>(g), &least};
  const strided* const inputs[] = {&b};
  run_groups({function, inputs, 1, nullptr, nullptr, nullptr, ~axis_set{0}, workers{}, 1, true,
              &search, &first_invalid<C>::template scan<B>});
  if (least != limits<std::int64_t>::max()) refuse_division(function, least, false);
}

}  // namespace guardiv::detail::inline GUARDIV_ABI
