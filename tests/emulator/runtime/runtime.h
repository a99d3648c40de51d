// What the parts of the runtime know of each other, and what Python shares with them.
#pragma once

#include "kernel.h"

constexpr int MAX_THREADS = 1024;
constexpr u64 STACK_BYTES = 1 << 16;  // of a thread: its spilled registers and local arrays
constexpr int SHARED_SLOTS = 32;
constexpr u64 SHARED_BYTES = SHARED_SLOTS * SHARED_SLOT_BYTES;

// One launch. `library.Launch` in Python has the same fields.
struct Launch {
  Kernel *kernel;
  void **arguments;
  u32 grid[3], block[3];
  u32 shared_sizes[SHARED_SLOTS];  // in bytes
  s32 card;
  s32 cooperates;       // whether its threads ever wait for each other
  s32 strict;           // whether races, divergent barriers and unwritten memory are faults
  s32 deleted_barrier;  // the line of a barrier that does nothing, or 0
  u64 barriers, bytes_read, bytes_written;  // counted here; the bytes are of device memory
};

// Who is running, and when. No clock is ever set back, so old notes of accesses need no clearing.
struct Now {
  Launch *launch;
  int thread;
  u64 phase;  // grows at the start of a block, at each of its barriers, and as a warp synchronises
  u64 launch_began, block_began, barrier_passed, warp_synchronised[MAX_THREADS / WARP];
};
extern Now now;

void forget_recent_allocations();
void check_order(u64 address, bool in_shared, Access access, int line);
