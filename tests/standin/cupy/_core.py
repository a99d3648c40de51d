from cupy._array import ufunc

_MEANINGS = {"out0 = __float_as_int(in0)": lambda number: number.view("int32")}


def create_ufunc(name, ops, routine):
    return ufunc(_MEANINGS[routine])
