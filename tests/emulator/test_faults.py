"""The emulator stops at each kind of fault, and lets the same code pass once it is mended."""

from functools import partial

import numpy as np
import pytest

from gpubench.engine.devices.routines import block_size, shared, sync, thread_id
from tests.emulator.cuda.faults import faults
from tests.emulator.ptx.instruction import UnknownInstruction
from tests.emulator.ptx.module import translate

pytestmark = pytest.mark.emulator

THREADS = 64
PROLOGUE = f"""
    __shared__ volatile int s[{THREADS}], other[{THREADS}];
    const int t = threadIdx.x, own = blockIdx.x * blockDim.x + t;
"""
# The fault, code that has it, and that code mended. `a` and `b` hold a value for each thread.
PLANTED = {
    "overrun": ("out of bounds", "a[own + 1] = 1;", "a[own] = 1;"),
    "underrun": ("out of bounds", "a[own] = __ldg(b + own - 1);", "a[own] = __ldg(b + own);"),
    "shared overrun": (
        "out of bounds in shared",
        "s[t + 1] = other[t] = 1;",
        "s[t] = other[t] = 1;",
    ),
    "misaligned": (
        "misaligned",
        "if (!own) *(long long *)(a + 1) = 1;",
        "if (!own) *(long long *)(a + 2) = 1;",
    ),
    "read after write": (
        "race within a block",
        "s[t] = 1; a[own] = s[0];",
        "s[t] = 1; __syncthreads(); a[own] = s[0];",
    ),
    "write after read": (
        "race within a block",
        "s[t] = 1; __syncthreads(); a[own] = s[63]; s[t] = 2;",
        "s[t] = 1; __syncthreads(); a[own] = s[63]; __syncthreads(); s[t] = 2;",
    ),
    "within a warp": (
        "race within a block",
        "s[t] = 1; a[own] = __shfl_xor_sync(~0, t, 1) + s[t & 32];",
        "s[t] = 1; __syncwarp(); a[own] = s[t & 32];",
    ),
    "across warps": (
        "race within a block",
        "s[t] = 1; __syncwarp(); a[own] = s[0];",
        "s[t] = 1; __syncwarp(); a[own] = s[t & 32]; __syncwarp(); s[t] = 2;",
    ),
    "two writes": ("race within a block", "a[blockIdx.x] += 1;", "atomicAdd(a, 1);"),
    "atomic and plain": (
        "race within a block",
        "atomicAdd(a + blockIdx.x, 1); if (t == 63) b[own] = a[blockIdx.x];",
        "atomicAdd(a + blockIdx.x, 1); __syncthreads(); b[own] = a[blockIdx.x];",
    ),
    "blocks write": ("race between blocks", "a[t] = 1;", "a[own] = b[t];"),
    "a block reads": (
        "race between blocks",
        "a[own] = b[t]; if (blockIdx.x) b[t] = 1;",
        "a[own] = b[own]; if (blockIdx.x) b[own] = 1;",
    ),
    "divergence": ("divergent barrier", "if (t < 32) __syncthreads();", "__syncthreads();"),
    "unwritten": (
        "unwritten shared",
        "if (!blockIdx.x) s[t] = 1; a[own] = s[t];",
        "s[t] = 1; a[own] = s[t];",
    ),
    "absent lane": (
        "a lane that does not come",
        "if (t & 1) __syncwarp(); __syncthreads();",
        "if (t & 1) __syncwarp(0xAAAAAAAA); __syncthreads();",
    ),
}


def run(gpu, body):
    source = f'extern "C" __global__ void planted(int *a, int *b) {{ {PROLOGUE} {body} }}'
    arrays = tuple(gpu.xp.zeros(2 * THREADS, np.int32) for _ in "ab")
    gpu.xp.RawKernel(source, "planted")((2,), (THREADS,), arrays)


def require_fault(text, work, *arguments):
    with pytest.raises(RuntimeError):
        work(*arguments)
    assert text in faults.pop()


@pytest.mark.parametrize("kind", PLANTED)
def test_a_planted_fault_is_found(gpu, kind):
    fault, wrong, mended = PLANTED[kind]
    run(gpu, mended)
    require_fault(fault, run, gpu, wrong)


def reverse(first, last, values, length, waits):
    copy = shared(np.float64, 512)
    for t in range(thread_id(), length, block_size()):
        copy[t] = values[t]
    if waits:
        sync()
    for t in range(thread_id(), length, block_size()):
        values[t] = copy[length - 1 - t]


def test_a_new_routine_is_checked_without_being_listed(gpu):
    values = gpu.xp.arange(300.0)
    gpu.launch(reverse, 1, values, 300, 1)
    np.testing.assert_array_equal(values.get(), np.arange(300)[::-1])
    require_fault("reverse: out of bounds", gpu.launch, reverse, 1, values, 301, 1)
    require_fault("reverse: read of unwritten", gpu.launch, reverse, 1, values, 300, 0)


def test_dynamic_shared_memory_has_the_size_that_the_launch_gives(gpu):
    source = 'extern "C" __global__ void fill() { extern __shared__ int s[]; s[threadIdx.x] = 1; }'
    fill = partial(gpu.xp.RawKernel(source, "fill"), (1,), (THREADS,), ())
    fill(shared_mem=4 * THREADS)
    require_fault("out of bounds in shared", partial(fill, shared_mem=4 * THREADS - 4))
    require_fault("too much shared memory", partial(fill, shared_mem=2**16))


def test_a_library_may_not_overrun_either(gpu):
    short = gpu.xp.ones(8)
    too_long = gpu.xp.ndarray((3, 3), memptr=short.data)
    require_fault("out of bounds", gpu.xp.matmul, too_long, too_long)


def test_a_kernel_may_not_use_the_memory_of_another_card(gpu):
    with gpu.xp.cuda.Device(1):
        theirs = gpu.xp.zeros(1, np.int32)
    kernel = gpu.xp.RawKernel('extern "C" __global__ void set(int *a) { *a = 1; }', "set")
    require_fault("another card", kernel, (1,), (1,), (np.uint64(theirs.data.ptr),))


@pytest.mark.parametrize(
    "text", ["mma.sync.f32 %f1, %f2", "add.sat.s32 %r1, %r2, 1", "neg.f16 %h, %h"]
)
def test_an_unknown_instruction_or_modifier_is_named(text):
    with pytest.raises(UnknownInstruction, match=f"`{text}`, at line 3"):
        translate(f".visible .entry k()\n{{\n{text};\n}}")


def test_launches_are_counted(gpu):
    from tests.emulator.cuda.kernels import watching

    values, launches = gpu.xp.arange(300.0), []
    with watching(lambda kernel, launch: launches.append(launch)):
        gpu.launch(reverse, 1, values, 300, 1)
    (launch,) = launches
    assert (launch.barriers, launch.bytes_read, launch.bytes_written) == (1, 2400, 2400)
