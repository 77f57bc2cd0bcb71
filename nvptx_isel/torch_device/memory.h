// The allocators of device and pinned memory. They know each block's bounds, and which of its bytes are unwritten.
#include <ATen/ATen.h>
#include <sys/mman.h>

#include <cstring>
#include <map>
#include <mutex>

namespace emulated {

const c10::Device DEVICE(c10::kCUDA, 0);
constexpr size_t DEVICE_BYTES = size_t(80) << 30;
constexpr size_t ADDRESSES = size_t(1) << 42;
constexpr size_t GAP = 1 << 16;  // At least this much lies between two blocks, so that an overrun lands in none.
constexpr size_t GRAIN = 512;    // As torch counts memory.

struct Block {
  size_t size;
  bool is_pinned;
  bool is_fresh;                   // Nothing has been written.
  std::vector<uint8_t> unwritten;  // For each byte, if some are written and some are not.
};

struct Memory {
  std::recursive_mutex lock;
  std::map<uintptr_t, Block> blocks;
  uintptr_t start = reinterpret_cast<uintptr_t>(
      mmap(nullptr, ADDRESSES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  uintptr_t next = start;
  int64_t allocated = 0;
  int64_t peak = 0;
};
Memory &memory = *new Memory;  // Tensors may outlive static objects.

size_t rounded(size_t size, size_t grain) { return (size + grain - 1) / grain * grain; }
size_t span_of(size_t size) { return rounded(2 * size, GAP) + GAP; }

std::map<uintptr_t, Block>::iterator block_at(const void *pointer) {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  auto after = memory.blocks.upper_bound(address);
  if (after == memory.blocks.begin()) return memory.blocks.end();
  auto found = std::prev(after);
  return address < found->first + found->second.size ? found : memory.blocks.end();
}

// An address is used again only when all others have been.
uintptr_t free_addresses(size_t span) {
  if (memory.next + span > memory.start + ADDRESSES) memory.next = memory.start;
  for (auto other = memory.blocks.lower_bound(memory.next); other != memory.blocks.end(); ++other) {
    if (memory.next + span <= other->first) break;
    memory.next = other->first + span_of(other->second.size);
  }
  TORCH_CHECK_WITH(OutOfMemoryError, memory.next + span <= memory.start + ADDRESSES, "CUDA out of memory.");
  return std::exchange(memory.next, memory.next + span);
}

void release(void *pointer) {
  std::lock_guard guard(memory.lock);
  auto found = block_at(pointer);
  if (found == memory.blocks.end()) return;
  if (!found->second.is_pinned) memory.allocated -= rounded(found->second.size, GRAIN);
  madvise(pointer, found->second.size, MADV_DONTNEED);
  memory.blocks.erase(found);
}

struct Allocator final : c10::Allocator {
  bool is_pinned;
  explicit Allocator(bool is_pinned) : is_pinned(is_pinned) {}

  c10::DataPtr allocate(size_t size) override {
    c10::Device device = is_pinned ? c10::Device(c10::kCPU) : DEVICE;
    if (!size) return {nullptr, device};
    std::lock_guard guard(memory.lock);
    TORCH_CHECK_WITH(OutOfMemoryError, size <= DEVICE_BYTES - memory.allocated,
                     "CUDA out of memory. Tried to allocate ", size, " bytes.");
    uintptr_t address = free_addresses(span_of(size));
    void *pointer = reinterpret_cast<void *>(address);
    TORCH_CHECK_WITH(OutOfMemoryError, !mprotect(pointer, span_of(size), PROT_READ | PROT_WRITE),
                     "CUDA out of memory. The host has no room for ", size, " bytes.");
    memory.blocks[address] = Block{size, is_pinned, !is_pinned, {}};
    if (!is_pinned) memory.allocated += rounded(size, GRAIN);
    memory.peak = std::max(memory.peak, memory.allocated);
    return {pointer, pointer, release, device};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void *target, const void *source, size_t size) const override { memcpy(target, source, size); }
};
Allocator device_allocator(false);
Allocator pinned_allocator(true);

uint8_t *unwritten_bytes(Block &block) {
  if (block.is_fresh) block.unwritten.assign(block.size, 0xff);
  block.is_fresh = false;
  return block.unwritten.empty() ? nullptr : block.unwritten.data();
}

void mark_written(const at::Tensor &tensor) {
  std::lock_guard guard(memory.lock);
  auto found = block_at(tensor.storage().data());
  if (found == memory.blocks.end() || !tensor.numel()) return;
  Block &block = found->second;
  if (tensor.is_non_overlapping_and_dense() && tensor.nbytes() == block.size) {
    block.is_fresh = false;
    block.unwritten = {};
  } else if (uint8_t *bytes = unwritten_bytes(block)) {
    int64_t each = tensor.element_size();
    std::vector<int64_t> sizes = tensor.sizes().vec(), strides;
    for (int64_t stride : tensor.strides()) strides.push_back(stride * each);
    sizes.push_back(each);
    strides.push_back(1);
    auto first = reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) - found->first;
    at::from_blob(bytes + first, sizes, strides, at::kByte).fill_(0);
  }
}

}  // namespace emulated

// Gives whether a block has an address. If so, `facts` has its start, its size, and its unwritten bytes or 0.
extern "C" bool emulated_find(void *address, uintptr_t facts[3]) {
  std::lock_guard guard(emulated::memory.lock);
  auto found = emulated::block_at(address);
  if (found == emulated::memory.blocks.end()) return false;
  facts[0] = found->first;
  facts[1] = found->second.size;
  facts[2] = reinterpret_cast<uintptr_t>(emulated::unwritten_bytes(found->second));
  return true;
}

extern "C" int64_t emulated_allocated() { return emulated::memory.allocated; }
extern "C" int64_t emulated_peak() { return emulated::memory.peak; }
extern "C" void emulated_reset_peak() { emulated::memory.peak = emulated::memory.allocated; }
