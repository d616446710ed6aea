// guardiv::dispatch compiles this for each x86-64 level in a few parts, which share the kernels out
// between them. GUARDIV_KERNEL_LEVEL, GUARDIV_KERNEL_PART and GUARDIV_KERNEL_PARTS say which.

#include <guardiv/guardiv.hpp>

namespace guardiv::detail {

template <int Level, int Family, int Index>
__attribute__((used)) void dispatched(const tile& t) {
  nth<Index, typename nth<Family, dispatch_list>::list>::template run<native_arch>(t);
}

namespace {

/// Naming a function has the compiler build it.
template <int Family, int Index>
constexpr void build_kernel() {
  if constexpr ((Family + Index / 2) % GUARDIV_KERNEL_PARTS == GUARDIV_KERNEL_PART)
    static_cast<void>(&dispatched<GUARDIV_KERNEL_LEVEL, Family, Index>);
}

template <int Family, int... Index>
constexpr void build_family(std::integer_sequence<int, Index...> /*all*/) {
  (build_kernel<Family, Index>(), ...);
}

template <int... Family>
constexpr bool build(std::integer_sequence<int, Family...> /*all*/) {
  (build_family<Family>(std::make_integer_sequence<int, nth<Family, dispatch_list>::list::count>{}),
   ...);
  return true;
}

static_assert(build(std::make_integer_sequence<int, dispatch_list::count>{}));

}  // namespace
}  // namespace guardiv::detail
