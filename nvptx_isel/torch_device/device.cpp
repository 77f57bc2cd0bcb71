// Makes "cuda" a device of torch's, through its own points of extension. Load it before torch is imported.
#include <ATen/detail/CUDAHooksInterface.h>
#include <torch/library.h>

#include "operators.h"

namespace emulated {

struct Hooks final : at::CUDAHooksInterface {
  explicit Hooks(at::CUDAHooksArgs) {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  long versionCuDNN() const override { return 0; }
  long versionRuntimeCuDNN() const override { return 0; }
  void init() const override {}
  c10::DeviceIndex deviceCount() const override { return 1; }
  c10::DeviceIndex getCurrentDevice() const override { return 0; }
  c10::DeviceIndex current_device() const override { return 0; }
  c10::Device getDeviceFromPtr(void *) const override { return DEVICE; }
  c10::Allocator *getPinnedMemoryAllocator() const override { return &pinned_allocator; }
  c10::Allocator *getCUDADeviceAllocator() const override { return &device_allocator; }
  const at::Generator &getDefaultGenerator(c10::DeviceIndex) const override { return default_generator(); }
  at::Generator getNewGenerator(c10::DeviceIndex) const override { return at::make_generator<Generator>(); }

  bool isPinnedPtr(const void *pointer) const override {
    std::lock_guard guard(memory.lock);
    auto found = block_at(pointer);
    return found != memory.blocks.end() && found->second.is_pinned;
  }
};

at::RegistererCUDAHooksRegistry hooks("CUDAHooks", c10::REGISTRY_PREFERRED, at::CUDAHooksRegistry(),
                                      at::RegistererCUDAHooksRegistry::DefaultCreator<Hooks>);

// All work is done when it is issued, so streams and events have nothing to wait for.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  static inline thread_local c10::StreamId current = 0;
  static inline std::atomic<c10::StreamId> streams = 0;
  static c10::Stream stream(c10::StreamId id) { return c10::Stream(c10::Stream::UNSAFE, DEVICE, id); }

  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return DEVICE; }
  c10::Device exchangeDevice(c10::Device device) const override { return check_device(device), DEVICE; }
  void setDevice(c10::Device device) const override { check_device(device); }
  void uncheckedSetDevice(c10::Device) const noexcept override {}
  c10::Stream getStream(c10::Device) const override { return stream(current); }
  c10::Stream getDefaultStream(c10::Device) const override { return stream(0); }
  c10::Stream getNewStream(c10::Device, int) const override { return stream(++streams); }
  c10::Stream getStreamFromGlobalPool(c10::Device, bool) const override { return stream(++streams); }
  c10::Stream exchangeStream(c10::Stream next) const override { return stream(std::exchange(current, next.id())); }
  void *getStreamNativeHandle(const c10::Stream) const override { return nullptr; }
  void record(void **, const c10::Stream &, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void *, const c10::Stream &) const override {}
  bool queryEvent(void *) const override { return true; }
  bool queryStream(const c10::Stream &) const override { return true; }
  void synchronizeStream(const c10::Stream &) const override {}
  void synchronizeEvent(void *) const override {}
  void synchronizeDevice(c10::DeviceIndex) const override {}
};

template <class Value>
using Maybe = std::optional<Value>;

at::Tensor make_empty(at::IntArrayRef sizes, Maybe<at::ScalarType> type, Maybe<at::Layout>, Maybe<at::Device> device,
                      Maybe<bool>, Maybe<at::MemoryFormat> format) {
  check_device(device.value_or(DEVICE));
  return at::detail::empty_generic(sizes, &device_allocator, ON_DEVICE, c10::dtype_or_default(type), format);
}

at::Tensor make_strided(at::IntArrayRef sizes, at::IntArrayRef strides, Maybe<at::ScalarType> type, Maybe<at::Layout>,
                        Maybe<at::Device> device, Maybe<bool>) {
  check_device(device.value_or(DEVICE));
  return empty_strided(sizes, strides, c10::dtype_or_default(type));
}

at::Tensor &set_to_nothing(at::Tensor &tensor) { return tensor.set_(empty_strided({0}, {1}, tensor.scalar_type())); }
void record_stream(at::Tensor &, at::Stream) {}

// A build of torch for CUDA warns of each kernel that takes the place of one of its own.
struct Silence final : c10::WarningHandler {
  void process(const c10::Warning &) override {}
};

void register_operators() {
  Silence silence;
  c10::WarningUtils::WarningHandlerGuard guard(&silence);
  auto &aten = *new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
  auto &autograd = *new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::AutogradCUDA, __FILE__, __LINE__);
  auto &dispatcher = c10::Dispatcher::singleton();
  const std::set<std::string> own = {"aten::empty.memory_format", "aten::empty_strided", "aten::set_", "aten::record_stream"};
  for (const c10::OperatorName &name : dispatcher.getAllOpNames()) {
    auto op = dispatcher.findSchema(name);
    std::string text = c10::toString(name);
    if (!op || name.getNamespace() != "aten" || own.count(text)) continue;
    bool is_on_cpu = op->hasKernelForDispatchKey(c10::DispatchKey::CPU);
    bool has_kernel = is_on_cpu || op->hasKernelForDispatchKey(c10::DispatchKey::CUDA);
    if (!has_kernel && !ASK_THE_DEVICE.count(text)) continue;
    if (!is_on_cpu && op->hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd)) {
      aten.impl(text.c_str(), torch::CppFunction::makeFromBoxedFunction<run_as_composite>());
      autograd.impl(text.c_str(), torch::CppFunction::makeFromBoxedFunction<run_as_composite>());
    } else if (touches_no_element(op->schema())) {
      aten.impl(text.c_str(), torch::CppFunction::makeFromBoxedFunction<run_in_place>());
    } else {
      aten.impl(text.c_str(), torch::CppFunction::makeFromBoxedFunction<run_on_host>());
    }
  }
  aten.impl("empty.memory_format", make_empty);
  aten.impl("empty_strided", make_strided);
  aten.impl("set_", set_to_nothing);
  aten.impl("record_stream", record_stream);
}

}  // namespace emulated

// Call it once, after torch is imported. Gives whether torch has taken the hooks.
extern "C" bool emulated_install() {
  c10::impl::DeviceGuardImplRegistrar guard(c10::kCUDA, new emulated::Guard);
  c10::SetAllocator(c10::kCUDA, &emulated::device_allocator, 255);
  emulated::register_operators();
  auto &library = *new torch::Library(torch::Library::DEF, "nvptx_isel", std::nullopt, __FILE__, __LINE__);
  library.def("default_generator", [] { return emulated::default_generator(); });
  return dynamic_cast<const emulated::Hooks *>(&at::detail::getCUDAHooks());
}
