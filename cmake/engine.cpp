// guardiv::dispatch compiles this once, so that the files which link it need not.

// Errors must keep one type on both sides of a shared library.
#pragma GCC visibility push(default)
#include <guardiv/core/error.hpp>
#pragma GCC visibility pop

#define GUARDIV_BUILDS_ENGINE
#include <guardiv/cpu/engine.hpp>
