// Runs a kernel: one block after another, with a coroutine for each of its threads.
//
// A warp runs as far as it can before the next one starts. No card would be so unfair, but CUDA
// allows it, so a result that depends on the order of the warps is likely to come out wrong.

#include <algorithm>
#include <csetjmp>
#include <cstdio>

#include "runtime.h"

// Saves the registers that a callee must keep, and goes on from another stack. `swapcontext` would
// make a system call each time.
extern "C" void switch_stack(void **saved, void *next);
asm(R"(
  .text
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
)");
constexpr int SAVED_REGISTERS = 6;

Now now;

namespace {

enum State { READY, WAITS_FOR_WARP, WAITS_FOR_BLOCK, ENDED };

struct Thread {
  Place place;
  void *stack_pointer;
  State state;
  int line;     // at which it waits
  u32 mask;     // of the lanes that it waits for
  bool orders;  // whether that wait orders their accesses to memory
  u64 value;    // that it gives to its warp, or its vote at a barrier
};

Thread threads[MAX_THREADS];
alignas(64) char stacks[MAX_THREADS][STACK_BYTES];
int thread_count;
u64 exchanged[WARP];  // what the running warp's lanes gave at their last exchange
u32 votes;            // at the last barrier
void *scheduler;
jmp_buf abandon;
char message[300];

void wait(State state, int line) {
  Thread &thread = threads[now.thread];
  thread.state = state;
  thread.line = line;
  switch_stack(&thread.stack_pointer, scheduler);
}

void thread_main() {
  now.launch->kernel(threads[now.thread].place, now.launch->arguments);
  wait(ENDED, 0);
}

// Makes a stack from which `switch_stack` goes to `thread_main`.
void *new_stack(int thread) {
  const int stagger = 64 * (thread % 61);  // or the tops of all would compete for one cache set
  void **top = reinterpret_cast<void **>(stacks[thread] + STACK_BYTES - stagger);
  top[-2] = reinterpret_cast<void *>(thread_main);
  return top - 2 - SAVED_REGISTERS;
}

u32 lanes_in(State state, const Thread *lanes, int count) {
  u32 found = 0;
  for (int lane = 0; lane < count; lane++) found |= u32(lanes[lane].state == state) << lane;
  return found;
}

// Lets one group of lanes go on, all of whose members have arrived. Says whether there was one.
bool release_lanes(int warp, int count) {
  Thread *lanes = threads + warp * WARP;
  const u32 waiting = lanes_in(WAITS_FOR_WARP, lanes, count);
  if (!waiting) return false;
  const u32 alive = ~lanes_in(ENDED, lanes, count) & low_bits(count);
  for (int leader = 0; leader < count; leader++) {
    const u32 group = lanes[leader].mask & alive;
    if (!(waiting >> leader & 1) || (group & ~waiting)) continue;
    const auto joins = [&](int lane) { return group >> lane & 1; };
    bool same_mask = true;
    for (int lane = 0; lane < count; lane++)
      same_mask &= !joins(lane) || lanes[lane].mask == lanes[leader].mask;
    if (!same_mask) continue;
    for (int lane = 0; lane < WARP; lane++) {
      exchanged[lane] = joins(lane) ? lanes[lane].value : ~0ull;  // NaN, or -1, from the absent
      if (joins(lane)) lanes[lane].state = READY;
    }
    if (lanes[leader].orders) now.warp_synchronised[warp] = ++now.phase;
    return true;
  }
  now.thread = warp * WARP + __builtin_ctz(waiting);
  fault("a warp waits for a lane that does not come", threads[now.thread].line);
}

// Runs a warp until each of its lanes has ended or waits for the block.
void run_warp(int warp) {
  const int first = warp * WARP, count = std::min(WARP, thread_count - first);
  do {
    for (now.thread = first; now.thread < first + count; now.thread++)
      if (threads[now.thread].state == READY)
        switch_stack(&scheduler, threads[now.thread].stack_pointer);
  } while (release_lanes(warp, count));
}

// Lets the threads at a barrier go on. Says whether there were any.
bool release_block() {
  const auto waits = [](const Thread &thread) { return thread.state == WAITS_FOR_BLOCK; };
  const Thread *first = std::find_if(threads, threads + thread_count, waits);
  if (first == threads + thread_count) return false;
  votes = 0;
  for (now.thread = 0; now.thread < thread_count; now.thread++) {
    Thread &thread = threads[now.thread];
    if (now.launch->strict && thread.line != first->line) fault("divergent barrier", first->line);
    if (!waits(thread)) continue;
    thread.state = READY;
    votes += thread.value;
  }
  now.barrier_passed = ++now.phase;
  now.launch->barriers++;
  return true;
}

void run_cooperating_threads() {
  for (int thread = 0; thread < thread_count; thread++) {
    threads[thread].state = READY;
    threads[thread].stack_pointer = new_stack(thread);
  }
  const int warps = (thread_count + WARP - 1) / WARP;
  do {
    for (int warp = 0; warp < warps; warp++) run_warp(warp);
  } while (release_block());
}

void unravel(u64 index, const u32 *shape, u32 *place) {
  place[0] = index % shape[0];
  place[1] = index / shape[0] % shape[1];
  place[2] = index / shape[0] / shape[1];
}

void place_threads(const Launch &launch) {
  thread_count = launch.block[0] * launch.block[1] * launch.block[2];
  for (int thread = 0; thread < thread_count; thread++) {
    Place &place = threads[thread].place;
    unravel(thread, launch.block, place.tid);
    std::copy_n(launch.block, 3, place.ntid);
    std::copy_n(launch.grid, 3, place.nctaid);
    place.laneid = thread % WARP;
    place.warpid = thread / WARP;
  }
}

void run_block(const Launch &launch, u64 block) {
  u32 ctaid[3];
  unravel(block, launch.grid, ctaid);
  for (int thread = 0; thread < thread_count; thread++)
    std::copy_n(ctaid, 3, threads[thread].place.ctaid);
  now.block_began = now.barrier_passed = ++now.phase;
  if (launch.cooperates) return run_cooperating_threads();
  for (now.thread = 0; now.thread < thread_count; now.thread++)
    launch.kernel(threads[now.thread].place, launch.arguments);
}

void wait_for_warp(u32 mask, u64 value, bool orders, int line) {
  Thread &thread = threads[now.thread];
  if (!(mask >> thread.place.laneid & 1)) fault("a lane is missing from its own mask", line);
  thread.mask = mask;
  thread.value = value;
  thread.orders = orders;
  wait(WAITS_FOR_WARP, line);
}

}  // namespace

void fault(const char *what, int line) {
  snprintf(message, sizeof message, "%s, in thread %d of block %u, at line %d", what, now.thread,
           threads[now.thread].place.ctaid[0], line);
  _longjmp(abandon, 1);
}

u32 barrier(bool vote, int line) {
  if (line == now.launch->deleted_barrier) return vote;
  threads[now.thread].value = vote;
  wait(WAITS_FOR_BLOCK, line);
  return votes;
}

const u64 *exchange(u32 mask, u64 value, int line) {
  wait_for_warp(mask, value, false, line);
  return exchanged;
}

void sync_warp(u32 mask, int line) { wait_for_warp(mask, 0, true, line); }

// Returns the first fault, or null.
extern "C" const char *run(Launch *launch) {
  now.launch = launch;
  now.launch_began = ++now.phase;
  forget_recent_allocations();
  place_threads(*launch);
  if (_setjmp(abandon)) return message;
  const u64 blocks = u64(launch->grid[0]) * launch->grid[1] * launch->grid[2];
  for (u64 block = 0; block < blocks; block++) run_block(*launch, block);
  return nullptr;
}
