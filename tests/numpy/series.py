"""Holds series with gaps to the answers of pandas and NumPy. Usage: series.py HARNESS_LIBRARY"""

import ctypes
import sys

import numpy as np
import pandas as pd

library = ctypes.CDLL(sys.argv[1])
random = np.random.default_rng(1)


def described(x):
    strides = [s // x.itemsize for s in x.strides]
    padding = [0] * (8 - x.ndim)
    return (ctypes.c_int64 * 18)(x.ctypes.data, x.ndim, *x.shape, *padding, *strides, *padding)


def check(name, x, wanted, number=0):
    out = np.empty(wanted.shape)
    library.guardiv_series(name.encode(), described(x), described(out), ctypes.c_double(number))
    np.testing.assert_allclose(out, wanted, rtol=1e-9, err_msg=name)


for _ in range(200):
    x = random.normal(10, size=(random.integers(20, 600), random.integers(1, 20)))
    x[random.random(x.shape) < random.choice([0, 0.3])] = np.nan
    frame, window, alpha = pd.DataFrame(x), random.integers(5, 100), random.uniform(0.01, 1)
    check("mean", x, frame.rolling(window, min_periods=5).mean(), window)
    check("std", x, frame.rolling(window, min_periods=5).std(), window)
    check("cumsum", x, np.nancumsum(x, 0))
    check("ewm", x, frame.ewm(alpha=alpha).mean(), alpha)
    check("median", x, np.nanmedian(x, 0))
print("all agree")
