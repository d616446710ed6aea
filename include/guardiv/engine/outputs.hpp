#pragma once

#include <guardiv/engine/feed.hpp>
#include <guardiv/engine/scratch.hpp>
#include <guardiv/engine/workers.hpp>
#include <guardiv/plan/order.hpp>

// Some neighbouring outputs of a reduction, and the way to their elements. Nothing here depends on
// their types.

namespace guardiv::detail::inline GUARDIV_ABI {

/// Where one array is for the first of the outputs, and its strides in bytes.
struct site {
  const strided* array;
  std::byte* data;
  /// To the next row of outputs, the next output, and the next element of a run.
  std::int64_t row;
  std::int64_t output;
  std::int64_t element;
  /// For a formula: how many sites further on those of its arrays are.
  int leaves;
};

/// Kernels that take the arrays of a call's formulas in place of their values.
struct fused_kernels {
  kernel along;
  kernel across;
  const void* parameters;
};

/// The loops of a reduction. The elements of an output are numbered by the steps of `reduced`, and
/// a run is one turn of its innermost loop.
struct reduction_loops {
  loop_nest kept;
  loop_nest reduced;
  std::int64_t count = reduced.steps();
  /// Whether the lanes take turns along each output, and not one output each.
  bool along = false;
  /// The sites are those of the inputs, then the following, and then the arrays of formulas.
  int inputs = 0;
  int sites = 0;
  /// If not null, they run every pass but a second try.
  const fused_kernels* fused = nullptr;
  enum { mask, out, second_out, positions, numbers, others };
};

/// `size` outputs, as rows of `width`. A copy lends its scratch memory, as a copy of that does.
struct outputs {
  const reduction_loops* loops;
  const site* sites;
  std::int64_t size;
  std::int64_t width;
  traffic memory;
  /// For its passes, if the outputs themselves are not shared out.
  const workers* threads;
  scratch room;

  /// The number of elements of each output.
  [[nodiscard]] std::int64_t count() const { return loops->count; }
  [[nodiscard]] std::int64_t rows() const { return size == width ? 1 : size / width; }
  [[nodiscard]] const site& other(int role) const { return sites[loops->inputs + role]; }
  [[nodiscard]] const site& out() const { return other(reduction_loops::out); }

  [[nodiscard]] const site& second_out() const { return other(reduction_loops::second_out); }

  /// What is left of `from` for buffers, less their rounding and the lists of operands and sites.
  [[nodiscard]] std::int64_t usable(const scratch& from) const {
    return from.left() - (2 << 10) - 3 * loops->sites * std::int64_t{sizeof(site) + line_bytes};
  }

  /// Whole rows, or a part of one row.
  [[nodiscard]] GUARDIV_NOINLINE outputs part(std::int64_t offset, std::int64_t length) const {
    outputs some = *this;
    some.size = length;
    some.width = lesser(width, length);
    if (offset == 0) return some;
    site* const moved = some.room.take<site>(loops->sites);
    const std::int64_t row = offset < width ? 0 : offset / width;
    for (int k = 0; k < loops->sites; ++k) {
      moved[k] = sites[k];
      moved[k].data =
          advanced(sites[k].data, row * sites[k].row + (offset - row * width) * sites[k].output);
    }
    some.sites = moved;
    return some;
  }

  /// The bytes from an output's first element to another.
  [[nodiscard]] std::int64_t offset(const site& x, std::int64_t element) const {
    return loops->reduced.depth() <= 1 ? element * x.element
                                       : loops->reduced.offset(*x.array, element);
  }

  /// How many elements from this one on are in its run.
  [[nodiscard]] std::int64_t run_from(std::int64_t element) const {
    const std::int64_t run = loops->reduced.extent(0);
    return run - (element < run ? element : element % run);
  }

  /// The sites of positions and numbers have no memory, so their addresses are only counts.
  static std::byte* advanced(std::byte* data, std::int64_t bytes) {
    return detail::bit_cast<std::byte*>(reinterpret_cast<std::intptr_t>(data) +
                                        static_cast<std::intptr_t>(bytes));
  }

  /// The bytes that `fetch` takes for each element, and needs besides while it runs.
  static std::int64_t staging_bytes(const feed& x) {
    std::int64_t bytes = x.size + (x.convert != nullptr ? 8 : 0);
    for (int k = 0; x.array->made != nullptr && k < x.array->made->count; ++k)
      bytes += x.array->made->leaves[k].size;
    return bytes + (x.array->made != nullptr ? 8 : 0);
  }

  /// Elements [first, first + n) of all outputs, as dense rows of the kernel's type that are taken
  /// from `from`. A row is an output, or if `turned`, one element of every output. The line before
  /// them and the line after repeat the first, so that idle lanes raise no flag of their own.
  GUARDIV_NOINLINE plane fetch(const feed& x, const site& at, std::int64_t first, std::int64_t n,
                               bool turned, scratch& from) const {
    const std::int64_t bytes = size * n * x.size;
    std::byte* const data = from.take(bytes + 2 * line_bytes) + line_bytes;
    const plane to = dense(data, turned ? size : n, x.size);
    fill(to, x, at, {first, n, turned}, from);
    fill_line(data - line_bytes, data, x.size);
    fill_line(data + bytes, data, x.size);
    return to;
  }

  struct region {
    std::int64_t first;
    std::int64_t count;
    bool turned;
  };

  /// The same into memory of the caller's.
  void fill(const plane& to, const feed& x, const site& at, const region& r, scratch spare) const {
    const derivation* const made = at.array->made;
    if (size == 1 && r.count > 64 && r.count * staging_bytes(x) > usable(spare) && !r.turned) {
      // The arrays of a long formula have no room for a whole block each.
      const std::int64_t half = r.count / 2;
      fill(to, x, at, {r.first, half, false}, spare);
      return fill(to.from(0, half), x, at, {r.first + half, r.count - half, false}, spare);
    }
    const std::int64_t length = r.turned ? size : r.count;
    const auto take = [&](std::int64_t bytes) {
      return dense(spare.take(size * r.count * bytes), length, bytes);
    };
    // Rows that follow each other are run as one.
    const auto run = [&](kernel work, const void* parameters, const plane& target,
                         const plane* sources, int count) {
      bool flat = true;
      for (int k = 0; k < count; ++k) flat = flat && sources[k].row == length * sources[k].column;
      work({flat       ? 1
            : r.turned ? r.count
                       : size,
            flat ? size * r.count : length, &target, sources, parameters});
    };
    plane given = made != nullptr || x.convert == nullptr ? plane{} : in_place(at, r);
    if (given.data == nullptr) {
      given =
          x.convert == nullptr ? to : take(made != nullptr ? made->size : at.array->element_size);
      if (made == nullptr) move(given, x.copy, at, r, false);
    }
    if (made != nullptr) {
      auto* const leaves = spare.take<plane>(made->count);
      for (int k = 0; k < made->count; ++k) {
        const feed& leaf = made->leaves[k];
        const site& own = (&at)[at.leaves + k];
        leaves[k] = leaf.convert == nullptr ? in_place(own, r) : plane{};
        if (leaves[k].data != nullptr) continue;
        leaves[k] = take(leaf.size);
        fill(leaves[k], leaf, own, r, spare);
      }
      run(made->work, made->parameters, given, leaves, made->count);
    }
    if (x.convert != nullptr) run(x.convert, nullptr, to, &given, 1);
  }

  /// Where a region is in its array, if that is rows of contiguous elements; else null.
  [[nodiscard]] plane in_place(const site& at, const region& r) const {
    const std::int64_t size_of = at.array->element_size;
    // Shorter rows would be all tail.
    const bool fits = size == width && r.count <= run_from(r.first) &&
                      (r.turned ? size : r.count) >= 16 &&
                      (r.turned ? at.output : at.element) == size_of;
    if (!fits) return {};
    return {at.data + offset(at, r.first), r.turned ? at.element : at.output, size_of};
  }

  /// Copies a region from its array to dense rows, or `back`, with the longest of its loops inside
  /// the kernel.
  GUARDIV_NOINLINE void move(const plane& to, kernel copy, const site& at, const region& r,
                             bool back) const {
    const auto copy_rows = [&](std::int64_t height, std::int64_t length, const plane& staged,
                               const plane& stored) {
      run_kernel(copy, nullptr, height, length, back ? stored : staged, back ? staged : stored);
    };
    const loop_nest& reduced = loops->reduced;
    const std::int64_t run = reduced.extent(0);
    for (std::int64_t done = 0, n = 0; done < r.count; done += n) {
      const std::int64_t element = r.first + done;
      std::byte* const from = at.data + offset(at, element);
      n = lesser(run_from(element), r.count - done);
      const std::int64_t runs = n < run || r.turned || n == r.count
                                    ? 1
                                    : lesser((r.count - done) / run,
                                             reduced.extent(1) - element / run % reduced.extent(1));
      if (r.turned && size == width) {
        copy_rows(n, size, to.from(done, 0), {from, at.element, at.output});
      } else if (r.turned) {
        for (std::int64_t i = 0; i < n; ++i)
          copy_rows(rows(), width, dense(to.at(done + i), width, to.column),
                    {from + i * at.element, at.row, at.output});
      } else if (runs > size) {
        for (std::int64_t i = 0; i < size; ++i)
          copy_rows(runs, run, dense(to.at(i, done), run, to.column),
                    {from + i * at.output, reduced.stride(*at.array, 1), at.element});
        n *= runs;
      } else {
        copy_rows(size, n, to.from(0, done), {from, at.output, at.element});
      }
    }
  }
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
