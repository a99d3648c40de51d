"""CUDA's intrinsics give what NumPy gives. On a card, this tests what the emulator assumes."""

from typing import NamedTuple

import numpy as np
import pytest

from gpubench.engine.devices.choice import get_device

pytestmark = pytest.mark.gpu

WARP, THREADS = 32, 64
rng = np.random.default_rng(0)
t = np.arange(THREADS)
i, j = rng.integers(-(2**31), 2**31, (2, THREADS))
u, v = i % 2**32, j % 2**32
x, y = rng.normal(0, 3, (2, THREADS)).astype(np.float32).astype(float)
PROLOGUE = """
    const int t = threadIdx.x, i = ints[t], j = ints[t + blockDim.x];
    const unsigned u = i, v = j, all = ~0u;
    const float x = reals[t], y = reals[t + blockDim.x];
    const double X = x, Y = y;
"""


class Expected(NamedTuple):
    values: np.ndarray
    tolerance: float = 0


def in_warps(reduce, values):
    return reduce(values.reshape(-1, WARP), axis=1).repeat(WARP)


def ballot(votes):
    return in_warps(np.sum, votes * 2 ** (t % WARP))


def single(values):
    return np.float32(values).astype(float)


def rounded_down(values):
    nearest = np.float32(values)
    return np.where(nearest > values, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def ptx(instruction, *operands):
    """Return an expression for an instruction on 32-bit words that CUDA C has no word for."""
    inputs = ", ".join(f'"r"({operand})' for operand in operands)
    return f'[&] {{ int d; asm("{instruction};" : "=r"(d) : {inputs}); return d; }}()'


def atomic(call):
    """Return an expression for what is left once all threads have updated `cell` from 5."""
    start = "__shared__ int cell; if (!t) cell = 5; __syncthreads();"
    return f"[&] {{ {start} {call}; __syncthreads(); return cell; }}()"


EXACT = {
    "i / (j >> 20 | 1)": np.trunc(i / (j >> 20 | 1)),
    "i % (j >> 20 | 1)": np.fmod(i, j >> 20 | 1),
    "u / (v >> 20 | 1)": u // (v >> 20 | 1),
    "(long long)i * j >> 20": i * j >> 20,
    "__mulhi(i, j)": i * j >> 32,
    "__umul64hi((unsigned long long)u << 32, v)": np.uint64(u) * np.uint64(v) >> np.uint64(32),
    "__mul24(i >> 20, j >> 20)": (i >> 20) * (j >> 20),
    "abs(i) + (long long)max(u, v) + min(i, j)": abs(i) + np.maximum(u, v) + np.minimum(i, j),
    "(i >> t % 32) + (double)(u >> t % 32)": (i >> t % 32) + (u >> t % 32),
    "(signed char)i + (unsigned short)j": i.astype(np.int8) + j % 2**16,
    "__popc(u)": np.bitwise_count(u),
    "__clz(u >> t % 32)": [32 - int(k).bit_length() for k in u >> t % 32],
    "__ffs(u)": [int(k & -k).bit_length() for k in u],
    "__brev(u)": [int(f"{k:032b}"[::-1], 2) for k in u],
    "__byte_perm(u, v, 0x5410)": u % 2**16 + v % 2**16 * 2**16,
    "__funnelshift_l(u, v, 8)": (v << 8 | u >> 24) % 2**32,
    ptx("bfe.s32 %0, %1, 4, 8", "i"): (i >> 4).astype(np.int8),
    ptx("bfi.b32 %0, %1, %2, 4, 8", "i", "j"): j & ~0xFF0 | i << 4 & 0xFF0,
    ptx("lop3.b32 %0, %1, %2, %3, 0xCA", "i", "j", "t"): i & j | ~i & t,
    "__float_as_int(x)": np.float32(x).view(np.int32),
    "__double2hiint(X)": x.view(np.int64) >> 32,
    "__hiloint2double(__double2hiint(X), __double2loint(X))": x,
    "x / y": single(x / y),
    "fmaf(x, y, 1)": single(x * y + 1),
    "__fmul_rd(x, y)": rounded_down(x * y),
    "__double2float_rd(X * Y)": rounded_down(x * y),
    "__saturatef(x)": x.clip(0, 1),
    "rintf(x) + floor(Y) * 100": np.rint(x) + np.floor(y) * 100,
    "__float2int_rz(x * 1073741824.f)": np.trunc(x * 2**30).clip(-(2**31), 2**31 - 1),
    "fmaxf(sqrtf(x), -1)": np.where(x < 0, -1, single(abs(x) ** 0.5)),
    "!(sqrt(X) <= 1)": (x < 0) | (x > 1),
    "copysign(X, Y)": np.copysign(x, y),
    "x * 1e-30f * 1e-10f": 0 * x,  # CuPy compiles with subnormal numbers flushed
    "__shfl_xor_sync(all, X, 5)": x[t ^ 5],
    "__shfl_sync(all, i, 3, 8)": i[t // 8 * 8 + 3],
    "__shfl_up_sync(all, i, 2)": i[np.where(t % WARP < 2, t, t - 2)],
    "__shfl_down_sync(all, i, 2, 16)": i[np.where(t % 16 > 13, t, t + 2)],
    "t & 1 ? __shfl_xor_sync(0xAAAAAAAA, i, 2) : 0": t % 2 * i[t ^ 2],
    "__ballot_sync(all, x > 0)": ballot(x > 0),
    "__any_sync(all, t == 3) + 2 * __all_sync(all, t != 3)": 1 + (t >= WARP),
    "__match_any_sync(all, t % 2)": np.where(t % 2, 0xAAAAAAAA, 0x55555555),
    "__reduce_max_sync(all, i)": in_warps(np.max, i),
    "__reduce_min_sync(all, u)": in_warps(np.min, u),
    "__reduce_add_sync(all, t)": in_warps(np.sum, t),
    "__syncthreads_count(x > 0)": (x > 0).sum(),
    "__syncthreads_or(t == 3) + 2 * __syncthreads_and(t != 3)": 1,
    atomic("atomicAdd(&cell, t)"): 5 + t.sum(),
    atomic("atomicMax(&cell, i)"): i.max(),
    atomic("atomicXor(&cell, i)"): 5 ^ np.bitwise_xor.reduce(i),
    atomic("atomicCAS(&cell, t == 9 ? 5 : -1, t)"): 9,
    "((const float4 *)reals)[t / 4].z": x[t // 4 * 4 + 2],
}
APPROXIMATE = {
    "exp(X)": Expected(np.exp(x), 1e-15),
    "log(fabs(X))": Expected(np.log(abs(x)), 1e-15),
    "tanh(X)": Expected(np.tanh(x), 1e-15),
    "pow(fabs(X), Y)": Expected(abs(x) ** y, 1e-15),
    "sin(X * 1e9)": Expected(np.sin(x * 1e9), 1e-15),  # which reads a table of the module
    "rsqrt(fabs(X))": Expected(abs(x) ** -0.5, 1e-15),
    "expf(x)": Expected(np.exp(x), 1e-6),
    "tanhf(x)": Expected(np.tanh(x), 1e-6),
    "exp2f(x)": Expected(2**x, 1e-6),
    "__log2f(fabsf(x) + 2)": Expected(np.log2(abs(x) + 2), 1e-6),
    "__fdividef(x, y)": Expected(x / y, 1e-6),
    "__tanhf(x)": Expected(np.tanh(x), 1e-3),
}
EXPECTED = {code: Expected(values) for code, values in EXACT.items()} | APPROXIMATE


@pytest.fixture(scope="module")
def computed():
    """Each expression's value in each thread, from one kernel."""
    gpu = get_device("gpu")
    body = "\n".join(f"out[{k * THREADS} + t] = ({code});" for k, code in enumerate(EXPECTED))
    heading = 'extern "C" __global__ void compute(int *ints, float *reals, double *out)'
    inputs = gpu.put(np.int32([i, j])), gpu.put(np.float32([x, y]))
    out = gpu.xp.empty((len(EXPECTED), THREADS))
    kernel = gpu.xp.RawKernel(f"{heading} {{ {PROLOGUE} {body} }}", "compute")
    kernel((1,), (THREADS,), (*inputs, out))
    return dict(zip(EXPECTED, out.get(), strict=True))


@pytest.mark.parametrize("code", EXPECTED)
def test_an_expression_has_its_value(computed, code):
    values, tolerance = EXPECTED[code]
    np.testing.assert_allclose(computed[code], values, rtol=tolerance)
