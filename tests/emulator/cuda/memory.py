"""Allocations, copies, and NumPy's view of what is on a card."""

import ctypes
import math
from collections import Counter
from ctypes import c_uint64

import numpy as np
from cuda.bindings import runtime

from tests.emulator import settings
from tests.emulator.cuda import streams
from tests.emulator.cuda.cards import current_card, enter
from tests.emulator.cuda.faults import Status, require
from tests.emulator.cuda.tables import replaces, write
from tests.emulator.runtime import library
from tests.emulator.runtime.library import EVERY_CARD, NO_CARD

TO_DEVICE, TO_HOST, WITHIN_DEVICE = 1, 2, 3  # of cudaMemcpyKind
REALS = {0: np.float32, 1: np.float64}  # by cudaDataType

_allocations = {}  # (card, size) by address
_used_bytes = Counter()  # by card


def require_on_card(address, size):
    owner = library.card_of(address, size) if size else EVERY_CARD
    require(owner != NO_CARD, "out of bounds")
    require(owner in (current_card(), EVERY_CARD), "memory of another card")


def view(address, dtype, shape, strides=None):
    """Return the array at this address of the current card. Strides count values, not bytes."""
    if not math.prod(shape := np.atleast_1d(shape).tolist()):
        return np.empty(shape, dtype)
    itemsize, values = np.dtype(dtype).itemsize, math.prod(shape)
    if strides:
        values = 1 + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        strides = [stride * itemsize for stride in strides]
    require_on_card(address, values * itemsize)
    buffer = (ctypes.c_char * (values * itemsize)).from_address(address)
    return np.ndarray(shape, dtype, buffer, strides=strides)


def matrix(address, dtype, rows, columns, leading, transposed=False):
    """Return a matrix that is stored by columns, as in BLAS, or whose transpose is."""
    require(leading >= (columns if transposed else rows), "the leading dimension is too small")
    return view(address, dtype, (rows, columns), (leading, 1) if transposed else (1, leading))


def pointers(address, count):
    return view(address, np.uint64, count).tolist()


def scalar(address, dtype):
    """Return a number that is given by its address, on the host or on a card."""
    return np.frombuffer(ctypes.string_at(address, np.dtype(dtype).itemsize), dtype)[0]


def _allocate(result, size, card):
    fits = card == EVERY_CARD or _used_bytes[card] + size <= settings.card_bytes()
    if not (address := fits and library.allocate(size, card)):
        raise Status(2, "cudaErrorMemoryAllocation: out of memory")
    _allocations[address] = card, size
    _used_bytes[card] += size
    write(result, address, c_uint64)


@replaces("cudaMalloc")
def malloc(result, size):
    enter(current_card())
    _allocate(result, size, current_card())


@replaces("cudaHostAlloc")
def _allocate_pinned(result, size, flags):
    _allocate(result, size, EVERY_CARD)


@replaces("cudaFree", "cudaFreeHost")
def free(address):
    if address:
        card, size = _allocations.pop(address)
        _used_bytes[card] -= size
        library.release(address)


@replaces("cudaMemGetInfo")
def _memory_info(unused, total):
    enter(current_card())
    write(unused, settings.card_bytes() - _used_bytes[current_card()], c_uint64)
    write(total, settings.card_bytes(), c_uint64)


@replaces("cudaPointerGetAttributes")
def _pointer_attributes(result, address):
    attributes, card = runtime.cudaPointerAttributes(result), library.card_of(address, 1)
    kind = {NO_CARD: "Unregistered", EVERY_CARD: "Host"}.get(card, "Device")
    attributes.type = getattr(runtime.cudaMemoryType, f"cudaMemoryType{kind}")
    attributes.device, attributes.devicePointer, attributes.hostPointer = max(card, 0), address, 0


@replaces("cudaMemcpyAsync")
def _copy_in_stream(target, source, size, kind, stream=None):
    on_device = {TO_DEVICE: [target], TO_HOST: [source], WITHIN_DEVICE: [target, source]}
    inferred = [address for address in (target, source) if library.card_of(address, 1) != NO_CARD]
    for address in on_device.get(kind, inferred):
        require(not size or library.card_of(address, size) != NO_CARD, "out of bounds")
    ctypes.memmove(target, source, size)
    streams.enqueue()


@replaces("cudaMemcpy")
def _copy(target, source, size, kind):
    _copy_in_stream(target, source, size, kind)
    if kind == TO_HOST:
        streams.wait()


@replaces("cudaMemcpyPeer", "cudaMemcpyPeerAsync")
def _copy_between_cards(target, target_card, source, source_card, size, stream=None):
    _copy_in_stream(target, source, size, WITHIN_DEVICE)


@replaces("cudaMemset", "cudaMemsetAsync")
def _fill(target, byte, size, stream=None):
    require_on_card(target, size)
    ctypes.memset(target, byte, size)
    streams.enqueue()
