"""Prints float8_values.hpp: the 8-bit floats as ml_dtypes has them."""

import ml_dtypes
import numpy as np

print("#pragma once\n")
print(f"// Made by make_float8_values.py with ml_dtypes {ml_dtypes.__version__}.\n")
print("namespace test::float8_values {\n")
for name, dtype, count in (
    ("e4m3", ml_dtypes.float8_e4m3fn, 0x7F),
    ("e5m2", ml_dtypes.float8_e5m2, 0x7C),
):
    values = np.arange(count, dtype=np.uint8).view(dtype).astype(np.float32)
    ties = ((values[:-1] + values[1:]) / 2).astype(dtype).view(np.uint8)
    print(f"inline constexpr float {name}[] = {{{', '.join(f'{x:.17g}' for x in values)}}};")
    print(f"inline constexpr int {name}_ties[] = {{{', '.join(map(str, ties))}}};")
print("\n}  // namespace test::float8_values")
