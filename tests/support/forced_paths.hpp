#pragma once

#include <guardiv/cpu/tuning.hpp>

namespace test {

/// While it lives, small arrays take the paths of large ones: they are planned, fetched ahead,
/// streamed, and shared between the threads that a call is given.
class forced_paths {
 public:
  /// A shorter chunk than the usual one can change the last bits of a sum.
  explicit forced_paths(std::int64_t chunk = gd::detail::threshold.chunk) {
    gd::detail::threshold = {.shared_bytes = 16,
                             .far_bytes = 0,
                             .streamed_bytes = 1,
                             .unplanned_bytes = 0,
                             .chunk = chunk,
                             .on_any_processor = true};
  }
  forced_paths(const forced_paths&) = delete;
  forced_paths& operator=(const forced_paths&) = delete;
  ~forced_paths() { gd::detail::threshold = usual_; }

 private:
  gd::detail::thresholds usual_ = gd::detail::threshold;
};

}  // namespace test
