"""Sends NumPy arrays through guardiv and back by DLPack. Usage: dlpack_round_trip.py LIBRARY"""

import ctypes
import sys

import numpy as np

NAME = b"dltensor_versioned"
library = ctypes.CDLL(sys.argv[1])
for function in library.halve_and_softmax, library.data_of:
    function.argtypes, function.restype = [ctypes.c_void_p], ctypes.c_void_p
unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
wrap = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Result:
    def __init__(self, pointer):
        self.pointer = pointer

    def __dlpack__(self, **_):
        return wrap(self.pointer, NAME, None)


def send(array):
    capsule = array.__dlpack__(max_version=(1, 0))
    return library.halve_and_softmax(unwrap(capsule, NAME))


for part in lambda x: x, lambda x: x.T, lambda x: x[1::2, ::-3], lambda x: x[3]:
    whole = np.random.default_rng(1).normal(size=(7, 40)).astype(np.float32)
    expected = whole.copy()
    part(expected)[...] /= 2
    pointer = send(part(whole))
    address = library.data_of(pointer)
    result = np.from_dlpack(Result(pointer))
    assert np.array_equal(whole, expected), "guardiv did not write NumPy's own memory"
    assert result.ctypes.data == address, "NumPy did not take guardiv's own memory"
    powers = np.exp(part(expected).astype(np.float64))
    np.testing.assert_allclose(result, powers / powers.sum(-1, keepdims=True), rtol=2e-6)
assert send(np.zeros(3)) is None, "doubles were taken for floats"
print("Arrays went there and back with no copy.")
