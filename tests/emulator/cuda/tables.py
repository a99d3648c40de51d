"""Puts Python functions in place of CUDA's.

CuPy calls CUDA through `cuda.bindings` and `nvmath.bindings`. Cython publishes each of their
functions as a pointer in a capsule, named by its C signature, and CuPy copies those pointers as it
is imported. So they are changed before that.
"""

import ctypes
import re
import sys
from ctypes import c_char_p, c_int, c_uint64, c_void_p, py_object
from importlib import import_module

from tests.emulator.cuda.faults import Fault, Status, faults

MODULES = (
    "cuda.bindings.cydriver",
    "cuda.bindings.cyruntime",
    "nvmath.bindings.cycublas",
    "nvmath.bindings.cycusolver",
    "nvmath.bindings.cycusolverDn",
    "nvmath.bindings.cycusparse",
)
WIDE = re.compile(
    r"\*|size_t|long|int64|(Stream|Event|Handle|Descr|Pool)_t|CU(function|module|stream)"
)
SUCCESS, FAILURE = 0, 1  # in every library; CUDA's own name for 1 is "invalid value"

_replacements = {}
_error_name = ctypes.create_string_buffer(b"on the emulator")
_error_text = ctypes.create_string_buffer(4000)  # of the last error

_signature_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_repoint = ctypes.PYFUNCTYPE(c_int, py_object, c_void_p)(("PyCapsule_SetPointer", ctypes.pythonapi))


def replaces(*names):
    """Decorate the replacement of these functions. It gets pointers and numbers as integers."""

    def register(function):
        _replacements.update(dict.fromkeys(names, function))
        return function

    return register


def ignore(*names):
    replaces(*names)(lambda *arguments: None)


def write(address, value, kind=c_int):
    """Give a result through a pointer to the host's memory."""
    kind.from_address(address).value = value


def give_handle(*names):
    """Replace functions that make an object of which the emulator needs to know nothing."""
    replaces(*names)(lambda handle, *arguments: write(handle, 1, c_uint64))


def _report_errors_as(text, function):
    """Replace the functions that put an error's code into words."""
    address = ctypes.addressof(text)
    replaces(f"cuda{function}", f"cusparse{function}")(lambda code: address)
    replaces(f"cu{function}")(lambda code, result: write(result, address, c_uint64))


def install():
    _report_errors_as(_error_name, "GetErrorName")
    _report_errors_as(_error_text, "GetErrorString")
    for module in MODULES:
        for name, capsule in import_module(module).__pyx_capi__.items():
            if name.startswith("cu"):
                callback = _callback(name, _signature_of(capsule).decode())
                ctypes.pythonapi.Py_IncRef(py_object(callback))  # CuPy calls to the very end
                _repoint(capsule, ctypes.cast(callback, c_void_p))


def _callback(name, signature):
    def missing(*arguments):
        raise Fault("the emulator lacks this function. Add it in tests/emulator/cuda.")

    function = _replacements.get(re.sub(r"_v\d$", "", name), missing)

    def call(*arguments, is_finalizing=sys.is_finalizing):
        if is_finalizing():  # CuPy is freeing its memory, and this module may be gone already
            return 0
        try:
            return function(*arguments) or SUCCESS
        except Status as status:
            _error_text.value = str(status).encode()
            return status.code
        except BaseException as error:  # no exception can pass through C
            faults.append(f"{name}: {type(error).__name__}: {error}")
            _error_text.value = faults[-1].encode()[: len(_error_text) - 1]
            return FAILURE

    parameters = signature.partition("(")[2].split(",")
    kinds = [c_uint64 if WIDE.search(parameter) else c_int for parameter in parameters]
    return ctypes.CFUNCTYPE(c_uint64, *kinds)(call)
