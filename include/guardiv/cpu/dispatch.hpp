#pragma once

#include <guardiv/cpu/tile.hpp>
#include <guardiv/math/description.hpp>
#include <guardiv/simd/processor.hpp>

namespace guardiv::detail {

/// A kernel of `dispatch_list`, built for one x86-64 level. guardiv::dispatch defines them. Each is
/// a symbol of its own, so the linker drops those that a program does not use.
template <int Level, int Family, int Index>
__attribute__((visibility("hidden"))) void dispatched(const tile& t);

inline namespace GUARDIV_ABI {

/// The families of kernels that guardiv::dispatch builds. Each is defined beside the function that
/// it serves, with a `list` of kernels. Any other kernel runs at the flags of the file that calls
/// it. Each entry costs every consumer build time, so rare ones are left out.
using dispatch_list = types<struct staging_kernels,     //
                            struct scan_kernels,        //
                            struct division_kernels,    //
                            struct gradient_kernels,    //
                            struct sum_kernels,         //
                            struct norm_kernels,        //
                            struct variance_kernels,    //
                            struct weighted_kernels,    //
                            struct product_kernels,     //
                            struct extremum_kernels,    //
                            struct normalize_kernels,   //
                            struct layer_norm_kernels,  //
                            struct softmax_kernels,     //
                            struct quantize_kernels,    //
                            struct minmax_kernels,      //
                            struct top_k_kernels,       //
                            struct filter_kernels>;

/// The lists `List<T>` for each of `Ts`, as one.
template <template <class> class List, class... Ts>
using for_types = joined<List<Ts>...>;

template <template <class> class List>
using for_integers = for_types<List, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t,
                               std::uint32_t, std::int32_t, std::uint64_t, std::int64_t>;
template <template <class> class List>
using for_floats = for_types<List, half, bfloat16, float, double>;

/// The place of `T` in a list, or -1.
template <class T, class... Ts>
constexpr int index_in(types<Ts...> /*list*/) {
  constexpr bool same[] = {__is_same(T, Ts)...};
  for (int i = 0; i < int{sizeof...(Ts)}; ++i) {
    if (same[i]) return i;
  }
  return -1;
}

/// The x86-64 level that kernels are taken from, or 1 for this file's own.
inline int dispatch_level() {
  static const int level = GUARDIV_DISPATCHES ? x86_level() : 1;
  return level;
}

/// The bytes in a register of the widest kernel that this file may run.
inline std::int64_t register_bytes() {
  const int dispatched = dispatch_level() == 4 ? 64 : dispatch_level() == 3 ? 32 : 16;
  return greater(dispatched, register_of<std::uint8_t, native_arch>::lanes);
}

/// Null if no family has the kernel. A family whose header is not included has none.
template <class Kernel, int Family = 0>
GUARDIV_HOST_INLINE kernel dispatched_kernel() {
  if constexpr (Family < dispatch_list::count) {
    using F = nth<Family, dispatch_list>;
    if constexpr (requires {
                    requires index_in<Kernel>(typename F::list{})
                    >= 0;
                  }) {
      constexpr int index = index_in<Kernel>(typename F::list{});
      if (dispatch_level() == 4) return &dispatched<4, Family, index>;
      if (dispatch_level() == 3) return &dispatched<3, Family, index>;
    } else {
      return dispatched_kernel<Kernel, Family + 1>();
    }
  }
  return nullptr;
}

/// The best build of a kernel that this program can run. This file compiles only the `Part` of it.
template <class Kernel, class Part = Kernel>
kernel kernel_for() {
#if defined(__CUDA_ARCH__)
  // nvcc reads host code again when it compiles for the device, and would refuse its vectors there.
  return nullptr;
#else
#if GUARDIV_DISPATCHES
  if (const kernel found = dispatched_kernel<Kernel>()) return found;
#endif
  return Part::template run<native_arch>;
#endif
}

}  // namespace GUARDIV_ABI
}  // namespace guardiv::detail
