#pragma once

#include <guardiv/cpu/lengths.hpp>
#include <guardiv/cpu/one_panel.hpp>

// The ways into the **engine**: all of the executor that depends on no type. guardiv::dispatch
// builds it once, for the files that have the default flags. Any other file compiles what it uses.

#if GUARDIV_DISPATCHES && GUARDIV_ABI_IS_DEFAULT

#if defined(GUARDIV_BUILDS_ENGINE)
#define GUARDIV_ENGINE template
#else
#define GUARDIV_ENGINE extern template
#endif

namespace guardiv::detail::inline GUARDIV_ABI {

// Maps.
GUARDIV_ENGINE bool try_one_plane(const recipe&, const map_arrays&, const workers&);
GUARDIV_ENGINE void run_safely(map_job&, const dims&);
GUARDIV_ENGINE void run_job(const map_job&, const dims&);

// Calls along axes.
GUARDIV_ENGINE void run_one_panel(job&, bool);
GUARDIV_ENGINE void run_job(const job&);
GUARDIV_ENGINE void check_lengths(const job&, const row_ends&);
GUARDIV_ENGINE void run_short_rows(const job&, group&, int, bool);

// The verbs of their programs.
GUARDIV_ENGINE settled settle(const group&, const source*);
GUARDIV_ENGINE void fold_group(fold_kernels&, const group&, const source*, int, bool, const plane&);
GUARDIV_ENGINE std::int64_t walk_across(const pass&, std::int64_t, std::int64_t, scratch);
GUARDIV_ENGINE void map_group(const group&, const recipe&, const source&, const source*, bool,
                              traffic, std::int64_t);

}  // namespace guardiv::detail::inline GUARDIV_ABI

#undef GUARDIV_ENGINE

#endif
