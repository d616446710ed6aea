// Every program compiles as device code, with no xsimd. Nothing here is run.

#include "../support/every_program.hpp"
#include "../support/plain_rows.hpp"

template <class Program>
__global__ void run(Program program, test::plain_rows::arrays arrays) {
  program(test::plain_rows(arrays));
}

void launch_all(const test::plain_rows::arrays& arrays) {
  const auto launch = [&](const char* /*name*/, const auto& program) {
    run<<<1, 1>>>(program, arrays);
  };
  test::for_each_float_program(launch);
  test::for_each_other_program(launch);
}
