"""Tests as a user of Triton writes them. test_triton.py runs these under the plugin."""

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
AT_IMPORT = triton.runtime.driver.active.get_current_target().arch
DEVICE = torch.device("cuda")


@triton.jit
def scale(x, out, factor, n, TILE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(out + i, tl.load(x + i, i < n) * factor, i < n)


@triton.jit
def product(a, b, c):
    c.store([0, 0], tl.dot(a.load([0, 0]), b.load([0, 0])))


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        out = torch.empty(len(x), device="cuda")
        scale[(1,)](x.contiguous(), out, 2.0, len(x), 16)
        return out

    @staticmethod
    def backward(context, gradient):
        return Double.forward(context, gradient)


def test_the_target_is_the_one_that_was_asked_for(emulated_target):
    major, minor = torch.cuda.get_device_capability()
    assert (f"sm_{major}{minor}a", AT_IMPORT) == (emulated_target, 90)


def test_a_tensor_on_the_device_is_a_copy():
    on_the_host = torch.arange(10.0)
    x = on_the_host.cuda()
    before = x.cpu()
    scale[(1,)](x, x.to(DEVICE), 3.0, 10, 16)
    torch.cuda.synchronize()
    assert x.is_cuda and torch.equal(x.cpu(), 3 * on_the_host) and torch.equal(before, on_the_host)


def test_a_backward_pass():
    x = torch.ones(4, device="cuda:0", requires_grad=True)
    Double.apply(x).sum().backward()
    assert x.grad.tolist() == [2] * 4


def test_a_product_through_descriptors():
    a, b, c = torch.randint(-3, 4, (3, 64, 64), device="cuda").bfloat16()
    product[(1,)](*(TensorDescriptor.from_tensor(one, [64, 64]) for one in (a, b, c)))
    assert torch.equal(c, (a.float() @ b.float()).bfloat16())


@pytest.mark.emulate("sm_80", seed=1)
def test_a_marker_chooses_its_own_target():
    assert torch.cuda.get_device_capability() == (8, 0)
