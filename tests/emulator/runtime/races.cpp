// Finds two threads that use one address with nothing to order them, where either one writes.
//
// Threads of a block are ordered by a barrier, and lanes of a warp also by __syncwarp. Blocks of
// one launch are never ordered. Atomic updates do not race with each other. It does not matter in
// which order the threads happened to run here, or whether the values were equal.

#include "runtime.h"

namespace {

// Device memory shares a table of this many notes. A collision can hide a race, not invent one.
constexpr u64 DEVICE_NOTES = 1 << 20;

constexpr s16 SEVERAL = -1;

// The latest of the accesses of one kind, and who made those that are not yet ordered.
struct Visit {
  u64 phase : 48;
  s16 thread : 16;  // or SEVERAL
};

struct Note {
  u64 address;
  Visit write, read;
  s16 reading_warp;    // or SEVERAL
  bool atomic;         // whether `write` was
  bool earlier_block;  // whether a block before that of `read` has read it too
};

Note device_notes[DEVICE_NOTES], shared_notes[4][SHARED_BYTES / 4];

// Whether a visit in this block may be at the same time as what the running thread does now.
bool concurrent(Visit visit, int warp) {
  if (visit.phase < now.barrier_passed || visit.thread == now.thread) return false;
  return warp != now.thread / WARP || visit.phase >= now.warp_synchronised[warp];
}

bool by_another_block(Visit visit) {
  return visit.phase >= now.launch_began && visit.phase < now.block_began;
}

int warp_of(Visit visit) { return visit.thread == SEVERAL ? SEVERAL : visit.thread / WARP; }

// The notes of whole words lie side by side, since few kernels use single bytes.
Note &shared_note(u64 address) {
  return shared_notes[address % 4][(address - shared_start) / 4];
}

Note &device_note(u64 address) {
  Note &note = device_notes[(address >> 2 ^ address >> 22 ^ address << 18) % DEVICE_NOTES];
  if (note.address != address) note = {address};
  return note;
}

void check_blocks(Note &note, Access access, int line) {
  const bool both_atomic = access == ATOMIC && note.atomic;
  note.earlier_block = note.read.phase >= now.launch_began &&
                       (note.earlier_block || by_another_block(note.read));
  if ((by_another_block(note.write) && !both_atomic) || (access != READ && note.earlier_block))
    fault("race between blocks", line);
}

void check_threads(const Note &note, Access access, int line) {
  const bool both_atomic = access == ATOMIC && note.atomic;
  if ((concurrent(note.write, warp_of(note.write)) && !both_atomic) ||
      (access != READ && concurrent(note.read, note.reading_warp)))
    fault("race within a block", line);
}

void record(Note &note, Access access) {
  const s16 thread = now.thread, warp = thread / WARP;
  if (access == READ) {
    const bool shares = concurrent(note.read, note.reading_warp);
    const bool other_warp = note.read.phase >= now.barrier_passed && note.reading_warp != warp;
    note.reading_warp = other_warp ? SEVERAL : warp;
    note.read = {now.phase, shares ? SEVERAL : thread};
  } else {
    note.write = {now.phase, concurrent(note.write, warp_of(note.write)) ? SEVERAL : thread};
    note.atomic = access == ATOMIC;
  }
}

}  // namespace

void check_order(u64 address, bool in_shared, Access access, int line) {
  Note &note = in_shared ? shared_note(address) : device_note(address);
  if (!in_shared) check_blocks(note, access, line);
  if (in_shared && access != WRITE && note.write.phase < now.block_began)
    fault("read of unwritten shared memory", line);
  check_threads(note, access, line);
  record(note, access);
}
