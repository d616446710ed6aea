"""Sends NumPy and JAX arrays through guardiv by DLPack. Usage: dlpack_round_trip.py LIBRARY"""

import ctypes
import sys

import jax
import numpy as np

NAME = b"dltensor_versioned"
library = ctypes.CDLL(sys.argv[1])
for function in library.halve_and_softmax, library.data_of, library.directions, library.softmax:
    function.argtypes, function.restype = [ctypes.c_void_p], ctypes.c_void_p
unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
wrap = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Result:
    def __init__(self, pointer, name=NAME):
        self.pointer, self.name = pointer, name

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **_):
        return wrap(self.pointer, self.name, None)


def send(array, function=library.halve_and_softmax):
    capsule = array.__dlpack__(max_version=(1, 0))
    return function(unwrap(capsule, NAME))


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

frozen = np.frombuffer(np.float32([3, 0, 4, 0, 2, 0]).tobytes(), np.float32).reshape(2, 3)
assert send(frozen) is None, "a read-only array was taken for writing"
units = np.from_dlpack(Result(send(frozen, library.directions)))
assert np.array_equal(units, np.float32([[0.6, 0, 0.8], [0, 1, 0]]))

OLD_NAME = b"dltensor"
scores = jax.numpy.asarray(whole)
capsule = scores.__dlpack__()
shares = jax.dlpack.from_dlpack(Result(library.softmax(unwrap(capsule, OLD_NAME)), OLD_NAME))
np.testing.assert_allclose(shares, jax.nn.softmax(scores), rtol=2e-6)
print("Arrays went there and back with no copy.")
