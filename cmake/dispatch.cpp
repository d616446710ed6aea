// guardiv::dispatch compiles this for each x86-64 level in a few parts, which share the kernels out
// between them. GUARDIV_KERNEL_LEVEL, GUARDIV_KERNEL_PART and GUARDIV_KERNEL_PARTS say which.

#include <guardiv/guardiv.hpp>

namespace guardiv::detail {

template <int Level, int Family, int Index>
void dispatched(const tile& t) {
  nth<Index, typename nth<Family, dispatch_list>::list>::template run<native_arch>(t);
}

namespace {

/// Kernels come in pairs of unlike size, so parts take turns by the pair.
template <int Family, int Index>
constexpr kernel if_in_this_part() {
  if constexpr ((Family + Index / 2) % GUARDIV_KERNEL_PARTS == GUARDIV_KERNEL_PART)
    return &dispatched<GUARDIV_KERNEL_LEVEL, Family, Index>;
  return nullptr;
}

/// Nothing reads these tables. They have the compiler build the kernels, and the linker drops them.
template <int Family, int... Index>
constexpr kernel family[] = {if_in_this_part<Family, Index>()...};

template <int Family, int... Index>
constexpr const kernel* table_of(std::integer_sequence<int, Index...> /*kernels*/) {
  return family<Family, Index...>;
}

template <int... Family>
constexpr auto tables_of(std::integer_sequence<int, Family...> /*families*/) {
  return state<const kernel*, sizeof...(Family)>{{table_of<Family>(
      std::make_integer_sequence<int, nth<Family, dispatch_list>::list::count>{})...}};
}

[[gnu::used]] constexpr auto tables =
    tables_of(std::make_integer_sequence<int, dispatch_list::count>{});

}  // namespace
}  // namespace guardiv::detail
