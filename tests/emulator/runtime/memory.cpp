// The cards' memory, and the check that each access lies within an allocation of the right card.

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "runtime.h"

namespace {

constexpr int EVERY_CARD = -1;          // pinned host memory, and a module's variables
constexpr int NO_CARD = -2;
constexpr u64 GAP_BYTES = 1 << 24;      // so that an overrun does not land in the next array
constexpr u64 MOST_POISONED = 1 << 24;  // the rest of a large array costs nothing until used
constexpr int RECENT = 256;             // about the loads and stores of a large kernel

struct Allocation {
  u64 start, end;
  int card;
  bool holds(u64 address, u64 size) const { return address >= start && address + size <= end; }
};

std::map<u64, Allocation> allocations;  // by start
Allocation recent[RECENT];              // by line: an instruction tends to stay in one array

u64 map_pages(u64 size, int flags) {
  flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  return start == MAP_FAILED ? 0 : reinterpret_cast<u64>(start);
}

const Allocation *find(u64 address, u64 size) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  const Allocation &candidate = std::prev(after)->second;
  return candidate.holds(address, size) ? &candidate : nullptr;
}

bool on_own_stack(u64 address) {
  return address - reinterpret_cast<u64>(__builtin_frame_address(0)) < STACK_BYTES;
}

void touch_shared(u64 address, int size, int count, Access access, int line) {
  const Launch &launch = *now.launch;
  const u64 end = address + size * count;
  const u64 offset = address - shared_start;
  if (offset % SHARED_SLOT_BYTES + size * count > launch.shared_sizes[offset / SHARED_SLOT_BYTES])
    fault("out of bounds in shared memory", line);
  if (!launch.strict) return;
  // Word by word, since the compiler may read at once what it wrote in parts.
  for (; address < end; address += std::min(size, 4)) check_order(address, true, access, line);
}

// Says whether the address is of device memory, as opposed to a thread's local array.
bool remember_allocation(u64 address, u64 size, int line) {
  const Allocation *found = find(address, size);
  if (!found && on_own_stack(address)) return false;
  if (!found) fault("out of bounds", line);
  if (found->card != EVERY_CARD && found->card != now.launch->card)
    fault("memory of another card", line);
  recent[line % RECENT] = *found;
  return true;
}

}  // namespace

u64 shared_start = map_pages(SHARED_BYTES, MAP_32BIT);

void forget_recent_allocations() { memset(recent, 0, sizeof recent); }

void touch(u64 address, int size, int count, Access access, int line) {
  const u64 bytes = size * count;
  if (address & (bytes - 1)) fault("misaligned address", line);
  if (address - shared_start < SHARED_BYTES)
    return touch_shared(address, size, count, access, line);
  if (!recent[u32(line) % RECENT].holds(address, bytes) &&
      !remember_allocation(address, bytes, line))
    return;
  Launch &launch = *now.launch;
  (access == READ ? launch.bytes_read : launch.bytes_written) += bytes;
  if (!launch.strict) return;
  for (int k = 0; k < count; k++) check_order(address + k * size, false, access, line);
}

void declare_variable(const void *variable, u64 size) {
  const u64 start = reinterpret_cast<u64>(variable);
  allocations[start] = {start, start + size, EVERY_CARD};
}

extern "C" {

// Returns 0 if the host has no room. New memory reads as NaN, or as an index of -1.
u64 allocate(u64 size, int card) {
  const u64 start = map_pages(size + GAP_BYTES, 0);
  if (!start) return 0;
  memset(reinterpret_cast<void *>(start), 0xFF, std::min(size, MOST_POISONED));
  allocations[start] = {start, start + size, card};
  return start;
}

void release(u64 start) {
  munmap(reinterpret_cast<void *>(start), allocations.at(start).end - start + GAP_BYTES);
  allocations.erase(start);
}

// Returns the card whose allocation holds these bytes.
int card_of(u64 address, u64 size) {
  const Allocation *found = find(address, size);
  return found ? found->card : NO_CARD;
}
}
