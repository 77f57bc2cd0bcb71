// A generator of the device. Its state is a seed and an offset, as on a GPU, but its numbers are other ones.
#include <ATen/CPUGeneratorImpl.h>

#include "memory.h"

namespace emulated {

struct Generator final : c10::GeneratorImpl {
  struct State {
    uint64_t seed = c10::default_rng_seed_val;
    uint64_t offset = 0;
  } state;

  Generator() : GeneratorImpl(DEVICE, c10::DispatchKeySet(c10::DispatchKey::CUDA)) {}
  void set_current_seed(uint64_t seed) override { state = {seed, 0}; }
  uint64_t current_seed() const override { return state.seed; }
  void set_offset(uint64_t offset) override { state.offset = offset; }
  uint64_t get_offset() const override { return state.offset; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(true));
    return state.seed;
  }

  void set_state(const c10::TensorImpl &bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof state, "RNG state is wrong size");
    memcpy(&state, bytes.data(), sizeof state);
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    at::TensorBase bytes = at::detail::empty_cpu({sizeof state}, at::kByte);
    memcpy(bytes.mutable_data_ptr(), &state, sizeof state);
    return bytes.getIntrusivePtr();
  }

  GeneratorImpl *clone_impl() const override {
    auto copy = new Generator;
    copy->state = state;
    return copy;
  }
};

const at::Generator &default_generator() {
  static auto generator = new at::Generator(at::make_generator<Generator>());
  return *generator;
}

// While one lives, the host's default generator draws for one of the device. Afterwards it is as it was.
struct Drawing {
  at::Generator host = at::detail::getDefaultCPUGenerator();
  at::Tensor saved = host.get_state();

  explicit Drawing(at::Generator device) {
    TORCH_CHECK(device.device().is_cuda(), "Expected a 'cuda' device type for generator but found '", device.device(), "'");
    uint64_t mixed = (device.current_seed() * 0x9e3779b97f4a7c15 + device.get_offset() + 1) * 0xbf58476d1ce4e5b9;
    host.set_current_seed(mixed ^ mixed >> 32);
    device.set_offset(device.get_offset() + 4);
  }

  ~Drawing() { host.set_state(saved); }
};

}  // namespace emulated
