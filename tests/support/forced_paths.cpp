// With GUARDIV_FORCE_PATHS in the environment, every test runs on the paths for large arrays.

#include "support/forced_paths.hpp"

#include <cstdlib>
#include <optional>

namespace {

const std::optional<test::forced_paths> forced = std::getenv("GUARDIV_FORCE_PATHS") != nullptr
                                                     ? std::make_optional<test::forced_paths>(256)
                                                     : std::nullopt;

}  // namespace
