"""Prints filter_values.hpp: what Pillow and SciPy make of a small picture."""

import numpy as np
import PIL
import scipy
from PIL import Image
from scipy import ndimage

KERNELS = {
    "box": Image.Resampling.BOX,
    "triangle": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos3": Image.Resampling.LANCZOS,
}


def emit(name, values):
    numbers = ", ".join(f"{x:.8g}" for x in values.ravel())
    print(f"inline constexpr double {name}[] = {{{numbers}}};")


picture = (np.arange(7 * 13) ** 2 * 37 % 101).reshape(7, 13).astype(np.float32)
print("#pragma once\n")
print(
    f"// Made by make_filter_values.py with Pillow {PIL.__version__} and SciPy {scipy.__version__}.\n"
)
print("namespace test::filter_values {\n")
emit("picture", picture)
for name, kernel in KERNELS.items():
    for height, width in ((3, 5), (9, 3), (3, 17)):
        resized = Image.fromarray(picture).resize((width, height), kernel)
        emit(f"{name}_{height}x{width}", np.asarray(resized))
taps = np.array([1.0, 4.0, -2.0, 3.0])
rows = picture[:2].astype(np.float64)
emit("correlated", ndimage.correlate1d(rows, taps / taps.sum(), mode="constant"))
emit("blurred", ndimage.gaussian_filter1d(rows, 1.3, mode="constant"))
for mode in ("reflect", "mirror", "nearest", "wrap"):
    # Then with taps that are longer than the input.
    blurred = [ndimage.gaussian_filter1d(rows[0, :n], 1.3, mode=mode) for n in (13, 4, 2, 1)]
    emit(f"blurred_{mode}", np.concatenate(blurred))
    long_taps = rows[1, :10] / rows[1, :10].sum()
    correlated = [ndimage.correlate1d(rows[0, :n], long_taps, mode=mode) for n in (13, 4, 2, 1)]
    emit(f"correlated_{mode}", np.concatenate(correlated))
print("\n}  // namespace test::filter_values")
