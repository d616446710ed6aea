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
powers = np.arange(255, dtype=np.uint8).view(ml_dtypes.float8_e8m0fnu).astype(np.float32)
texts = [float(x).hex().replace(".0000000000000", "") + "F" for x in powers]
print(f"inline constexpr float e8m0[] = {{{', '.join(texts)}}};")
# What each power times 1.5 rounds to, and what the float below that does.
halfway = powers * np.float32(1.5)
for name, given in ("ties", halfway), ("below_ties", np.nextafter(halfway, np.float32(0))):
    bits = given.astype(ml_dtypes.float8_e8m0fnu).view(np.uint8)
    print(f"inline constexpr int e8m0_{name}[] = {{{', '.join(map(str, bits))}}};")
print("\n}  // namespace test::float8_values")
