// What a translated kernel may use: its place in the grid, the runtime, and PTX's arithmetic.
//
// Every register is a 64-bit word. `as<T>` reads one as a type, and `word` makes one of a value.
// No system header is included, since reading it would take longer than compiling most kernels.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long long;
using s128 = __int128;
using f32 = float;
using f64 = double;
using b8 = u8;
using b16 = u16;
using b32 = u32;
using b64 = u64;
using pred = bool;

#define INLINE static inline __attribute__((always_inline))

constexpr int WARP = 32;
// Each shared array has a slot of addresses, so that an overrun does not land in the next array.
// The first slot is for dynamic shared memory.
constexpr u64 SHARED_SLOT_BYTES = 1 << 18;

// PTX's special registers.
struct Place {
  u32 tid[3], ntid[3], ctaid[3], nctaid[3], laneid, warpid;
};
using Kernel = void(const Place &at, void **arguments);

enum Access { READ, WRITE, ATOMIC };

// `line` is always the line of the instruction in the PTX.
extern "C" {
extern u64 shared_start;  // below 2^32, since PTX keeps such addresses in 32 bits
[[noreturn]] void fault(const char *what, int line);
// Checks an access to `count` neighbouring values of `size` bytes.
void touch(u64 address, int size, int count, Access access, int line);
// Waits for the block, and returns how many of its threads gave a true `vote`.
u32 barrier(bool vote, int line);
// Waits for the lanes in `mask`, and returns the value that each one gave.
const u64 *exchange(u32 mask, u64 value, int line);
// Waits for the lanes in `mask`. Unlike `exchange`, it orders their accesses to memory.
void sync_warp(u32 mask, int line);
void declare_variable(const void *start, u64 size);
int fesetround(int mode);
}

template <class T> INLINE T as(u64 bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}
template <class T> INLINE u64 word(T value) { return value; }
template <> inline u64 word(f32 value) { return __builtin_bit_cast(u32, value); }
template <> inline u64 word(f64 value) { return __builtin_bit_cast(u64, value); }

// Flushes a subnormal number to zero.
INLINE f32 ftz(f32 x) { return __builtin_fabsf(x) < __FLT_MIN__ ? __builtin_copysignf(0, x) : x; }

// Clamps to [0, 1], and makes 0 of NaN.
template <class T> INLINE T unit_interval(T x) { return x > 1 ? 1 : x > 0 ? x : 0; }

// Converts to an integer type, clamping to its range, and makes 0 of NaN.
template <class Integer, class Real> INLINE Integer saturate(Real x) {
  const Integer highest = Integer(-1) > 0 ? Integer(-1) : ~0ull >> (65 - 8 * sizeof(Integer));
  const Integer lowest = ~highest;
  return x != x ? 0 : x >= Real(highest) ? highest : x <= Real(lowest) ? lowest : Integer(x);
}

// The approximate instructions are good to about 22 bits, and tanh to 11. Clearing the bits below
// makes code that needs more of them fail here too.
template <int BITS, class T> INLINE T approximate(T x) {
  const int dropped = (sizeof x == 4 ? __FLT_MANT_DIG__ : __DBL_MANT_DIG__) - 1 - BITS;
  return x != x ? x : as<T>(word(x) >> dropped << dropped);
}

// Evaluates an expression of `a` with another rounding. The compiler takes rounding for fixed, so
// the `asm` and the `volatile` are what keep the arithmetic between the two calls.
#define ROUNDED(mode, T, expression)   \
  ({                                   \
    fesetround(mode);                  \
    asm volatile("" : "+m"(a));        \
    volatile T rounded = (expression); \
    fesetround(0);                     \
    static_cast<T>(rounded);           \
  })

// Each digit of `selector` picks a byte of b:a, or with its top bit set, that byte's sign.
INLINE u32 permute_bytes(u32 a, u32 b, u32 selector) {
  u32 result = 0;
  for (int k = 0; k < 4; k++) {
    const u32 digit = selector >> 4 * k;
    const s8 byte = (u64(b) << 32 | a) >> 8 * (digit & 7);
    result |= u32(u8(digit & 8 ? byte >> 7 : byte)) << 8 * k;
  }
  return result;
}

INLINE u64 low_bits(u32 count) { return count < 64 ? (1ull << count) - 1 : ~0ull; }

template <class T> INLINE T extract_bits(T a, u8 start, u8 length) {
  const T field = (start < 8 * sizeof a ? a >> start : -(a < 0)) & low_bits(length);
  const bool negative = T(-1) < 0 && length && length < 8 * sizeof a && field >> (length - 1) & 1;
  return negative ? field | ~low_bits(length) : field;
}

template <class T> INLINE T insert_bits(T field, T into, u8 start, u8 length) {
  if (start >= 8 * sizeof into) return into;
  const T mask = low_bits(length) << start;
  return (into & ~mask) | (field << start & mask);
}

template <class T> INLINE T reverse_bits(T a) {
  T result = 0;
  for (u32 k = 0; k < 8 * sizeof a; k++) result = result << 1 | (a >> k & 1);
  return result;
}

// The place of the highest bit that differs from the sign, or -1.
template <class T> INLINE s32 highest_bit(T a) {
  const u64 bits = a < 0 ? T(~a) : a;
  return bits ? 63 - __builtin_clzll(bits) : -1;
}

// The highest and the lowest lane of a shuffle's segment are packed into `bounds`.
enum Shuffle { UP, DOWN, BFLY, IDX };
INLINE int source_lane(Shuffle kind, int lane, int offset, u32 bounds) {
  const int segment = bounds >> 8 & 31, edge = (lane & segment) | (bounds & 31 & ~segment);
  offset &= 31;
  const int source = kind == UP     ? lane - offset
                     : kind == DOWN ? lane + offset
                     : kind == BFLY ? lane ^ offset
                                    : (lane & segment) | (offset & ~segment);
  return (kind == UP ? source >= edge : source <= edge) ? source : -1;
}

// The lanes of `mask` that gave `wanted`.
INLINE u32 lanes_with(const u64 *values, u32 mask, u64 wanted) {
  u32 lanes = 0;
  for (int lane = 0; lane < WARP; lane++) lanes |= u32(values[lane] == wanted) << lane;
  return lanes & mask;
}
