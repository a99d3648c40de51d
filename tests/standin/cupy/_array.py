"""The device array. It wraps a NumPy array, and never mixes with one or turns into one unasked."""

from inspect import Parameter, Signature

import numpy as np

from cupy._ledger import ledger
from cupy.cuda import Device


def unwrap(value):
    if isinstance(value, ndarray):
        return value._values
    if isinstance(value, np.ndarray):
        raise TypeError(f"Unsupported type {type(value)}: a host array among device operands")
    if isinstance(value, list):
        return list(map(unwrap, value))
    return tuple(map(unwrap, value)) if isinstance(value, tuple) else value


def wrap(values, order="C"):
    """CuPy gives a device array even for one number, and its new arrays are in C order."""
    return ndarray(np.asarray(values, order=order))


def lifted(function, parameters, syncs=0, order="C"):
    """Return NumPy's function for device arrays, with only the given parameters."""
    names = parameters.split()

    def call(*arguments, **options):
        if len(arguments) > len(names) or options.keys() - set(names):
            raise TypeError(f"Wrong arguments for {function.__name__}({parameters})")
        if names[0] in ("a", "condition") and not isinstance(arguments[0], ndarray):
            raise TypeError(f"{function.__name__} needs a device array")
        ledger.counts["syncs"] += syncs
        with np.errstate(all="ignore"):
            result = function(*unwrap(arguments), **{k: unwrap(v) for k, v in options.items()})
        return None if result is None else wrap(result, order)

    call.__signature__ = Signature([Parameter(n, Parameter.POSITIONAL_OR_KEYWORD) for n in names])
    return call


class ufunc:
    def __init__(self, function):
        self._function = function

    def __call__(self, *operands, out=None, dtype=None):
        if any(isinstance(operand, list | tuple) for operand in operands):
            raise TypeError("Unsupported type: a sequence among device operands")
        with np.errstate(all="ignore"):
            result = self._function(*unwrap(operands), out=unwrap(out), dtype=dtype)
        return wrap(result) if out is None else out


def _argsort(a, axis=-1, kind=None):
    if kind not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    return np.argsort(a, axis, "stable")


def _index(key):
    """A boolean mask is counted on the device, and the host waits for the count."""
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, list):
            raise TypeError("Unsupported index: a list would be uploaded at every use")
        ledger.counts["syncs"] += isinstance(part, ndarray) and part.dtype == bool
    if isinstance(key, np.ndarray) and key.dtype.kind == "i":  # CuPy uploads it
        ledger.counts["uploads"] += 1
        return key
    return unwrap(key)


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    __module__ = "cupy"
    __hash__ = None

    def __init__(self, values):
        if values.dtype.kind not in "biufc":
            raise ValueError(f"Unsupported dtype {values.dtype}")
        ledger.hold(values)
        self._values = values

    device = Device()
    shape = property(lambda self: self._values.shape)
    dtype = property(lambda self: self._values.dtype)
    ndim = property(lambda self: self._values.ndim)
    size = property(lambda self: self._values.size)
    itemsize = property(lambda self: self._values.itemsize)
    nbytes = property(lambda self: self._values.nbytes)
    T = property(lambda self: ndarray(self._values.T))

    all = lifted(np.all, "a axis")
    any = lifted(np.any, "a axis")
    argmax = lifted(np.argmax, "a axis")
    argsort = lifted(_argsort, "a axis kind")
    astype = lifted(np.ndarray.astype, "a dtype order copy", order="K")
    clip = lifted(np.clip, "a min max")
    copy = lifted(np.ndarray.copy, "a")
    max = lifted(np.max, "a axis keepdims")
    mean = lifted(np.mean, "a axis dtype")
    min = lifted(np.min, "a axis keepdims")
    put = lifted(np.put, "a indices values")
    sort = lifted(np.ndarray.sort, "a axis")
    sum = lifted(np.sum, "a axis dtype keepdims")
    take = lifted(np.take, "a indices axis")

    def reshape(self, *shape):
        return ndarray(self._values.reshape(*shape))

    def transpose(self, *axes):
        return ndarray(self._values.transpose(*axes))

    def get(self):
        ledger.counts.update(syncs=1, downloads=1, bytes_down=self.nbytes)
        return self._values.copy()

    def __getitem__(self, key):
        parts = key if isinstance(key, tuple) else (key,)
        gathers = any(isinstance(part, ndarray) for part in parts)
        return wrap(self._values[_index(key)], "C" if gathers else "K")

    def __setitem__(self, key, value):
        with np.errstate(all="ignore"):
            self._values[_index(key)] = unwrap(value)

    def __array_ufunc__(self, function, method, *operands, out=(None,)):
        if method != "__call__" or any(hasattr(operand, "nnz") for operand in operands):
            return NotImplemented
        # NumPy makes an array of its own scalar before it compares.
        operands = [x[()] if isinstance(x, np.ndarray) and not x.ndim else x for x in operands]
        return ufunc(function)(*operands, out=out[0])

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[k] for k in range(len(self)))

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __reduce__(self):
        return asarray, (self.get(),)


def asarray(a, dtype=None):
    if isinstance(a, ndarray):
        return a.astype(dtype or a.dtype, copy=False)
    ledger.counts["uploads"] += 1
    return ndarray(np.array(a, dtype, order="A"))
