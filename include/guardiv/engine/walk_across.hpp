#pragma once

#include <guardiv/engine/pass.hpp>

// A pass in which each lane has an output of its own. It runs the branches of each block on a stack
// of states, for as many outputs at a time as those have room.

namespace guardiv::detail::inline GUARDIV_ABI {

class across_walk {
 public:
  GUARDIV_NOINLINE static void run(const pass& work, const outputs& o, std::int64_t begin,
                                   std::int64_t end) {
    const across_walk whole(work, o, 0);
    std::int64_t bytes = whole.stack_size() * work.kernels.block_state.bytes();
    std::int64_t room =
        o.usable(o.room) - (whole.stack_size() + 1) * work.kernels.block_state.fields * line_bytes;
    std::int64_t most_rows = o.size;
    for (int k = 0; k < work.inputs; ++k) {
      const way how = whole.way_of(k);
      const std::int64_t each = outputs::staging_bytes(work.feeds[k]);
      if (how == way::staged) bytes += each * (o.count() < short_count ? o.count() : most_leaves);
      if (how != way::shared) continue;
      const std::int64_t row =
          each * lesser<std::int64_t>(o.count(), longest_block) + most_leaves * line_bytes;
      most_rows = lesser(most_rows, greater<std::int64_t>(stage_bytes / 2 / row, 1));
      room -= greater(row, stage_bytes / 2);
    }
    std::int64_t most = o.size * bytes <= room ? o.size : greater<std::int64_t>(room / bytes, 1);
    if (most >= o.width) {
      most = lesser(most / o.width, most_rows) * o.width;
    } else {
      // Even strips of whole lines leave none too narrow for a register.
      const std::int64_t line = most >= 64 ? 16 : 1;
      const std::int64_t strips = (o.width - 1) / (most / line * line) + 1;
      most = ((o.width - 1) / strips / line + 1) * line;
    }
    for (std::int64_t first = 0, n = 0; first < o.size; first += n) {
      n = lesser(most, most >= o.width ? o.size - first : o.width - first % o.width);
      across_walk(work, o.part(first, n), first).take_blocks(begin, end);
    }
  }

 private:
  static constexpr std::int64_t longest_block = 256;

  enum class way : std::uint8_t {
    direct,
    /// The outputs of a row have the same element, as with one weight for each token.
    shared,
    staged
  };

  across_walk(const pass& work, const outputs& o, std::int64_t first)
      : pass_(work),
        kernels_(work.kernels),
        o_(o),
        first_(first),
        narrow_(o.width < work.register_lanes()) {}

  [[nodiscard]] int stack_size() const {
    if (!kernels_.ordered) return 2;
    return o_.count() < short_count ? __builtin_popcountll(static_cast<std::uint64_t>(o_.count()))
                                    : deepest_stack + 1;
  }

  [[nodiscard]] way way_of(int k) const {
    const site& at = pass_.site_of(o_, k);
    // The idle lanes of narrow rows hold the next element, which a formula must not mix with this
    // one.
    bool shared = k > 0 && at.output == 0 &&
                  (!narrow_ || (o_.size == o_.width && o_.loops->fused == nullptr));
    for (int i = 0; at.array->made != nullptr && i < at.array->made->count; ++i)
      shared = shared && (&at)[at.leaves + i].output == 0;
    if (shared) return way::shared;
    return !narrow_ && pass_.is_direct(k) && at.output == pass_.feeds[k].size ? way::direct
                                                                              : way::staged;
  }

  GUARDIV_NOINLINE void take_blocks(std::int64_t begin, std::int64_t end) {
    for (int i = 0; i < stack_size(); ++i)
      stack_[i] =
          kernels_.block_state.take(o_.room, narrow_ ? o_.size + pass_.register_lanes() : o_.size);
    ways_ = o_.room.take<way>(pass_.inputs);
    inputs_ = o_.room.take<plane>(pass_.inputs + 1);
    shared_ = o_.room.take<plane>(pass_.inputs);
    offsets_ = o_.room.take<std::int64_t>(pass_.inputs * most_leaves);
    inputs_[pass_.inputs] = pass_.centres_from(first_, o_.width);
    for (int k = 0; k < pass_.inputs; ++k) ways_[k] = way_of(k);
    const std::int64_t length = lesser<std::int64_t>(kernels_.block, longest_block);
    for (; begin < end; begin += length, pass_.fresh = false) {
      take_block(begin, static_cast<int>(lesser(length, end - begin)));
      if (pass_.kernels.absorb != nullptr) {
        pass_.absorb(first_, o_.size, stack_[0], 1, 0, kernels_.absorb);
      } else if (narrow_) {
        for (int f = 0; f < kernels_.block_state.fields; ++f)
          __builtin_memcpy(pass_.totals.at(f, first_), stack_[0].at(f),
                           static_cast<std::size_t>(o_.size * stack_[0].column));
      }
    }
  }

  void take_block(std::int64_t begin, int count) {
    scratch room = o_.room;
    // A short block is staged at once, since its elements may be a transposition away.
    const bool at_once = o_.count() < short_count;
    for (int k = 0; k < pass_.inputs; ++k) {
      const site& at = pass_.site_of(o_, k);
      if (ways_[k] == way::direct) inputs_[k] = {at.data, at.row, at.output};
      if (ways_[k] == way::shared) shared_[k] = fetch_shared(k, begin, count, room);
      if (ways_[k] == way::staged && at_once)
        inputs_[k] = dense(o_.fetch(pass_.feeds[k], at, begin, count, true, room).data, o_.width,
                           pass_.feeds[k].size);
    }
    int height = 0;
    int left = count;
    const auto visit = [&](const int* elements, int leaves, int merges) GUARDIV_ALWAYS {
      left -= leaves;
      run_branch(begin, elements, leaves, merges, height, left == 0 && merges == height, room);
      height += 1 - merges;
    };
    if (kernels_.ordered) return for_each_branch(count, at_once ? 1 : kernels_.lanes, visit);
    for (int first = 0, n = 0; first < count; first += n) {
      int elements[most_leaves];
      for (int i = 0; i < most_leaves; ++i) elements[i] = first + i;
      n = static_cast<int>(
          lesser<std::int64_t>(lesser(count - first, most_leaves), o_.run_from(begin + first)));
      visit(elements, n, height);
    }
  }

  /// The elements of the first output of each row.
  plane fetch_shared(int k, std::int64_t begin, int count, scratch& room) const {
    const site& at = pass_.site_of(o_, k);
    const int sites = at.array->made != nullptr ? at.leaves + at.array->made->count : 1;
    site* const firsts = room.take<site>(sites);
    for (int i = 0; i < sites; ++i) (firsts[i] = (&at)[i]).output = (&at)[i].row;
    outputs rows = o_;
    rows.size = rows.width = o_.rows();
    const plane staged = rows.fetch(pass_.feeds[k], *firsts, begin, count, false, room);
    return {staged.data, staged.row, 0};
  }

  GUARDIV_HOST_INLINE void run_branch(std::int64_t begin, const int* elements, int leaves,
                                      int merges, int height, bool last, scratch room) {
    for (int k = 0; k < pass_.inputs; ++k) {
      const site& at = pass_.site_of(o_, k);
      std::int64_t* const offsets = offsets_ + k * most_leaves;
      offsets[0] = offsets[1] = 0;
      if (ways_[k] == way::shared) {
        repeat_leaves(k, elements, leaves, room);
      } else if (ways_[k] == way::staged && o_.count() >= short_count) {
        stage_leaves(k, begin, elements, leaves, room);
      } else if (ways_[k] == way::direct && o_.loops->reduced.depth() > 1) {
        for (int i = 0; i < leaves; ++i) offsets[i] = o_.offset(at, begin + elements[i]);
      } else {
        const std::int64_t step =
            ways_[k] == way::direct ? at.element : pass_.feeds[k].size * o_.size;
        const std::int64_t first = ways_[k] == way::direct ? begin : 0;
        for (int i = 0; i < leaves; ++i) offsets[i] = (first + elements[i]) * step;
      }
    }
    plane states[deepest_stack + 1];
    const bool finishes = last && kernels_.absorb == nullptr && !narrow_;
    states[0] = finishes ? pass_.totals.from(0, first_) : stack_[height];
    for (int m = 1; m <= merges; ++m) states[m] = stack_[height - m];
    const branch work{leaves, merges, o_.width * states[0].column, offsets_};
    kernels_.across(
        {narrow_ ? 1 : rows_, narrow_ ? greater(o_.size, pass_.register_lanes()) : o_.width, states,
         inputs_, pass_.parameters, o_.memory, false,
         leaves == 0 ? numbering{} : pass_.positions_from(o_, begin + elements[0]), &work});
    if (merges == 0 || finishes) return;
    stack_[height] = stack_[height - merges];
    stack_[height - merges] = states[0];
  }

  /// Fills a line with each leaf of a shared input, in each row.
  GUARDIV_NOINLINE void repeat_leaves(int k, const int* elements, int leaves, scratch& room) {
    const std::int64_t size = pass_.feeds[k].size;
    inputs_[k] = {room.take(rows_ * most_leaves * line_bytes), most_leaves * line_bytes, 0};
    for (int i = 0; i < leaves; ++i) {
      offsets_[k * most_leaves + i] = i * line_bytes;
      for (std::int64_t r = 0; r < rows_; ++r)
        fill_line(inputs_[k].at(r) + i * line_bytes, shared_[k].at(r) + elements[i] * size, size);
    }
  }

  GUARDIV_NOINLINE void stage_leaves(int k, std::int64_t begin, const int* elements, int leaves,
                                     scratch& room) {
    const feed& x = pass_.feeds[k];
    const std::int64_t pitch = o_.size * x.size;
    inputs_[k] = dense(room.take(leaves * pitch + line_bytes), o_.width, x.size);
    for (int i = 0; i < leaves; ++i) {
      offsets_[k * most_leaves + i] = i * pitch;
      o_.fill(dense(inputs_[k].data + i * pitch, o_.size, x.size), x, pass_.site_of(o_, k),
              {begin + elements[i], 1, true}, room);
    }
    if (leaves > 0) fill_line(inputs_[k].data + leaves * pitch, inputs_[k].data, x.size);
  }

  pass pass_;
  const pass_kernels& kernels_;
  outputs o_;
  /// The number of the first of these outputs in the pass.
  std::int64_t first_;
  /// Rows that fill no register are staged, and run as one row.
  bool narrow_;
  std::int64_t rows_ = o_.rows();
  plane stack_[deepest_stack + 1];
  way* ways_ = nullptr;
  plane* inputs_ = nullptr;
  /// The block of each input that is shared.
  plane* shared_ = nullptr;
  std::int64_t* offsets_ = nullptr;
};

}  // namespace guardiv::detail::inline GUARDIV_ABI
