// The operators of the device: each runs the CPU's kernel, on tensors of the CPU that share the same memory.
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/CPUAllocator.h>

#include <set>

#include "generator.h"

namespace emulated {

const c10::DispatchKeySet ON_CPU(c10::DispatchKey::CPU);
const c10::DispatchKeySet ON_DEVICE(c10::DispatchKey::CUDA);
const std::set<std::string> TAKE_HOST_TENSORS = {"aten::copy_", "aten::index", "aten::index_put_", "aten::_index_put_impl_",
                                                 "aten::_ctc_loss", "aten::_ctc_loss_backward", "aten::_foreach_copy_"};
// These have one kernel for all devices, which then asks for the device.
const std::set<std::string> ASK_THE_DEVICE = {"aten::copy_", "aten::convolution", "aten::_convolution", "aten::convolution_backward"};
const std::set<std::string> TOUCH_NO_ELEMENT = {"aten::set_", "aten::resize_", "aten::is_set_to"};

void check_device(c10::Device device) {
  TORCH_CHECK(device.index() <= 0, "CUDA error: invalid device ordinal");
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType type) {
  return at::detail::empty_strided_generic(sizes, strides, &device_allocator, ON_DEVICE, type);
}

// One call of an operator.
class Call {
  const c10::FunctionSchema &schema;
  std::vector<std::pair<at::Tensor, at::Tensor>> aliases;  // Of the device, and of the CPU.
  std::vector<std::pair<at::Tensor, at::Tensor>> written;

  at::Tensor alias_of(const at::Tensor &tensor) {
    c10::Storage storage;
    for (auto &[known, alias] : aliases) {
      if (known.is_same(tensor)) return alias;
      if (known.is_alias_of(tensor)) storage = alias.storage();
    }
    if (!storage) {
      c10::DataPtr data(tensor.storage().mutable_data(), c10::Device(c10::kCPU));
      storage = c10::Storage({}, tensor.storage().nbytes(), std::move(data), c10::GetCPUAllocator(), true);
    }
    at::Tensor alias = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), ON_CPU, tensor.dtype());
    alias.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(), tensor.storage_offset());
    alias._set_conj(tensor.is_conj());
    alias._set_neg(tensor.is_neg());
    return aliases.emplace_back(tensor, alias).second;
  }

  at::Tensor to_host(const at::Tensor &tensor, bool is_written) {
    if (!tensor.defined()) return tensor;
    if (!tensor.is_cuda()) {
      TORCH_CHECK((!tensor.dim() && !is_written) || TAKE_HOST_TENSORS.count(schema.name()),
                  "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and ",
                  tensor.device(), "! (in ", schema.name(), ")");
      if (is_written) aliases.emplace_back(tensor, tensor);
      return tensor;
    }
    if (is_written) written.emplace_back(tensor, alias_of(tensor));
    return alias_of(tensor);
  }

  at::Tensor to_device(const at::Tensor &tensor) {
    if (!tensor.defined()) return tensor;
    for (auto &[known, alias] : aliases)
      if (alias.is_same(tensor)) return known;
    at::Tensor dense = tensor.is_non_overlapping_and_dense() ? tensor.resolve_conj().resolve_neg() : tensor.contiguous();
    at::Tensor result = empty_strided(dense.sizes(), dense.strides(), dense.scalar_type());
    if (dense.numel()) memcpy(result.mutable_data_ptr(), dense.const_data_ptr(), dense.nbytes());
    mark_written(result);
    return result;
  }

  template <class Change>
  static c10::IValue with_tensors(const c10::IValue &value, Change change) {
    if (value.isTensor()) return change(value.toTensor());
    if (!value.isList()) return value;
    c10::impl::GenericList list = value.toList().copy();
    for (size_t index = 0; index < list.size(); index++) list.set(index, with_tensors(list.get(index), change));
    return list;
  }

 public:
  std::optional<at::Generator> generator;

  Call(const c10::FunctionSchema &schema, torch::jit::Stack &stack) : schema(schema) {
    auto value = stack.end() - schema.arguments().size();
    for (const c10::Argument &argument : schema.arguments()) {
      bool is_written = argument.alias_info() && argument.alias_info()->isWrite();
      if (value->isDevice()) {
        check_device(value->toDevice());
        *value = c10::Device(c10::kCPU);
      } else if (value->isGenerator()) {
        generator = std::exchange(*value, c10::IValue()).toGenerator();
      } else {
        *value = with_tensors(*value, [&](const at::Tensor &tensor) { return to_host(tensor, is_written); });
      }
      ++value;
    }
  }

  // A result that was given too small has been resized, and so has moved.
  void finish(torch::jit::Stack &stack) {
    for (auto &[tensor, alias] : written) {
      if (alias.storage().data() != tensor.storage().data()) {
        tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(empty_strided({int64_t(alias.storage().nbytes())}, {1}, at::kByte).storage());
        memcpy(tensor.storage().mutable_data(), alias.storage().data(), alias.storage().nbytes());
      }
      if (alias.sizes() != tensor.sizes() || alias.strides() != tensor.strides())
        tensor.unsafeGetTensorImpl()->set_sizes_and_strides(alias.sizes(), alias.strides(), alias.storage_offset());
      mark_written(tensor);
    }
    for (auto value = stack.end() - schema.returns().size(); value != stack.end(); ++value)
      *value = with_tensors(*value, [&](const at::Tensor &tensor) { return to_device(tensor); });
  }
};

// On a GPU a softmax may take halves and give floats. Gives the type that the result must then be cast to.
std::optional<at::ScalarType> widen_softmax(const std::string &name, c10::IValue *arguments) {
  if ((name == "aten::_softmax" || name == "aten::_log_softmax") && arguments[2].toBool()) {
    arguments[0] = arguments[0].toTensor().to(at::kFloat);
    arguments[2] = false;
  }
  if (name != "aten::_softmax_backward_data" && name != "aten::_log_softmax_backward_data") return {};
  return std::exchange(arguments[3], arguments[0].toTensor().scalar_type()).toScalarType();
}

void run_on_host(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  c10::impl::ExcludeDispatchKeyGuard plain(c10::autocast_dispatch_keyset | c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  const c10::FunctionSchema &schema = op.schema();
  TORCH_CHECK_NOT_IMPLEMENTED(op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU), schema.name(),
                              " exists only for real GPUs, so the emulated device cannot run it");
  Call call(schema, *stack);
  auto result_type = widen_softmax(schema.name(), &*(stack->end() - schema.arguments().size()));
  std::optional<Drawing> drawing;
  if (op.hasTag(at::Tag::nondeterministic_seeded)) drawing.emplace(call.generator.value_or(default_generator()));
  op.redispatchBoxed(ON_CPU, stack);
  if (result_type) stack->back() = stack->back().toTensor().to(*result_type);
  call.finish(*stack);
}

// For views, and for what changes only a tensor's shape or its storage. The CPU's kernels serve any device.
void run_in_place(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  bool is_resized = op.schema().name() == "aten::resize_";
  at::Tensor tensor = (stack->end() - op.schema().arguments().size())->toTensor();
  const void *before = tensor.storage().data();
  int64_t kept = tensor.storage().nbytes();
  op.redispatchBoxed(ON_CPU, stack);
  if (is_resized && tensor.storage().data() != before)
    mark_written(empty_strided({0}, {1}, at::kByte).set_(tensor.storage(), 0, {kept}, {1}));
}

// For one that has a kernel only for CUDA, and is otherwise made of other operators.
void run_as_composite(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
}

bool touches_no_element(const c10::FunctionSchema &schema) {
  const auto &returns = schema.returns();
  bool is_view = !returns.empty() && returns[0].alias_info() && !returns[0].alias_info()->isWrite();
  return is_view || TOUCH_NO_ELEMENT.count(schema.name());
}

}  // namespace emulated
