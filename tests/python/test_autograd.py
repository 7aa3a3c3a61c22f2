"""The engine: views and in-place ops, hooks, custom functions, modes, and what is kept alive."""

import gc
import threading

import numpy as np
import pytest
import torch

import oneflow as flow
from oneflow.backends.cpu import memory_allocated


def scale_a_row(fw, x):
    y = x * 1
    y[1].mul_(y[0].clone())
    return y


def read_a_view_after_its_base_changed(fw, x):
    y = x.exp() + 0
    column = y[:, 1]
    y.mul_(x)
    return column


def write_through_one_view_and_read_another(fw, x):
    y = x.t() * 2
    diagonal, flat = y.diagonal(), y.t().view(-1)
    diagonal.sin_()
    return flat


def fill_a_buffer_that_needed_no_grad(fw, x):
    buffer = fw.zeros(4, 5, dtype=x.dtype)
    early_view = buffer[1:]
    buffer[:3, ::2][:, :2] = x[:, :2] ** 2
    buffer[3, 1:] += x[0]
    return early_view


def expand_after_a_write(fw, x):
    y = x.clone()
    wide = y[:, :1].expand(3, 5)
    y[0] = x[1] * x[2]
    return wide


def overwrite_with_a_constant(fw, x):
    y = x.sin()
    y[0].zero_()
    y[1, 1:3] = 5
    return y * x


def divide_then_add_in_place(fw, x):
    y = x / (x * x + 1)
    y += 1
    return y


def multiply_by_itself(fw, x):
    y = x + 1
    return y.mul_(y)


def assign_by_mask_and_indices(fw, x):
    y = x * 3
    y[x > 0] = 0.5
    y[fw.tensor([2, 0]), 1:3] = x[:2, :2].cos()
    return y


def compare_in_place(fw, x):
    return (x * 2).gt_(0) * x


def use_some_pieces(fw, x):
    first, _, last = x.unbind(0)
    return first * last


@pytest.mark.parametrize(
    "program",
    [
        scale_a_row,
        read_a_view_after_its_base_changed,
        write_through_one_view_and_read_another,
        fill_a_buffer_that_needed_no_grad,
        expand_after_a_write,
        overwrite_with_a_constant,
        divide_then_add_in_place,
        assign_by_mask_and_indices,
        compare_in_place,
        use_some_pieces,
    ],
)
def test_views_and_writes_differentiate_twice(program):
    def observe(fw):
        x = fw.tensor(np.random.default_rng(0).normal(size=(3, 4)), requires_grad=True)
        y = program(fw, x)
        (first,) = fw.autograd.grad((y * y.sin()).sum(), x, create_graph=True)
        (second,) = fw.autograd.grad((first * first).sum(), x)
        return [tensor.detach().numpy() for tensor in (y, first, second)]

    for ours, theirs in zip(observe(flow), observe(torch), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)


def leaf(*values):
    return flow.tensor(values, dtype=flow.float32, requires_grad=True)


def test_a_changed_saved_value_is_noticed():
    y = leaf(1, 2).exp()
    y[0] = 7
    with pytest.raises(RuntimeError, match="ExpBackward needs has been modified by an inplace operation"):
        y.sum().backward()


def test_writes_through_data_go_unnoticed():
    x = leaf(1, 2)
    y = x * x
    x.data.mul_(2)
    y.sum().backward()
    assert x.grad.tolist() == [4, 8]


@pytest.mark.parametrize("write", [lambda x: x.add_(1), lambda x: x[0].zero_(), lambda x: x.__setitem__(0, 1)])
def test_a_leaf_is_written_only_with_gradients_off(write):
    x = leaf(5, 6)
    with pytest.raises(RuntimeError, match="leaf that requires grad"):
        write(x)
    assert x.tolist() == [5, 6]
    with flow.no_grad():
        write(x)
    assert x.tolist() != [5, 6]
    assert x.is_leaf


def test_an_untracked_view_refuses_a_recorded_write():
    buffer = flow.zeros(2, 2)
    with flow.no_grad():
        row = buffer[0]
    with pytest.raises(RuntimeError, match="made with gradients off"):
        row.copy_(leaf(1, 2))


def test_a_second_pass_needs_retain_graph():
    x = leaf(3)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.item() == 12
    with pytest.raises(RuntimeError, match="a second time"):
        y.backward()


def test_gradients_have_the_layout_and_dtype_of_their_leaf():
    x = flow.ones(3, 2, dtype=flow.float16).t().requires_grad_()
    (x * flow.ones(4, 2, 3, dtype=flow.float64)).sum().backward()
    assert (x.grad.dtype, x.grad.stride(), x.grad.tolist()) == (flow.float16, (1, 2), [[4] * 3] * 2)


def test_a_seed_is_never_changed_or_shared():
    x, seed = leaf(1, 2), flow.ones(2)
    for _ in range(2):
        (x + x).backward(seed)
    assert (seed.tolist(), x.grad.tolist()) == ([1, 1], [4, 4])


def test_grad_leaves_other_tensors_alone():
    x, w, unused = leaf(2), leaf(5), leaf(1)
    hidden = x * w
    with pytest.raises(RuntimeError, match="input 1 was not used"):
        flow.autograd.grad(hidden * 3, [x, unused], retain_graph=True)
    grads = flow.autograd.grad(hidden * 3, [hidden, x, unused], allow_unused=True)
    assert (grads[0].item(), grads[1].item(), grads[2]) == (3, 15, None)
    assert x.grad is w.grad is None


def test_backward_fills_only_the_given_inputs():
    x, w = leaf(2), leaf(5)
    (x * w).backward(inputs=[w, w])
    assert (x.grad, w.grad.item()) == (None, 2)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (lambda: leaf(1, 2).backward(), "only scalar outputs"),
        (lambda: flow.ones(1).backward(), "does not require grad"),
        (lambda: leaf(1, 2).backward(flow.ones(3)), r"has shape \[2\] but its gradient has \[3\]"),
        (lambda: flow.ones(1, dtype=flow.int64).requires_grad_(), "only floating"),
        (lambda: (leaf(1) * 2).requires_grad_(False), "only a leaf"),
        (lambda: setattr(leaf(1, 2), "grad", flow.ones(3)), "must match"),
    ],
)
def test_misuse_is_explained(start, message):
    with pytest.raises(RuntimeError, match=message):
        start()


def test_hooks_run_in_order_until_removed():
    x, seen = leaf(1), []
    x.register_hook(lambda grad: seen.append(grad.item()))
    y = x * 2
    doubling = y.register_hook(lambda grad: grad * 2)
    y.register_hook(lambda grad: grad + 1)
    y.retain_grad()
    y.backward(retain_graph=True)
    doubling.remove()
    y.backward()
    assert (seen, y.grad.item(), x.grad.item()) == ([6, 4], 5, 10)


def test_a_hook_may_remove_itself():
    x = leaf(1)
    handle = x.register_hook(lambda grad: handle.remove() or grad * 10)
    x.backward()
    x.backward()
    assert x.grad.item() == 11


@pytest.mark.parametrize(
    ("hook", "error"),
    [(lambda grad: 1 / 0, ZeroDivisionError), (lambda grad: grad[:1], RuntimeError), (str, TypeError)],
)
def test_a_bad_hook_raises_and_leaves_gradients_on(hook, error):
    x = leaf(1, 2)
    x.register_hook(hook)
    with pytest.raises(error):
        x.sum().backward()
    assert flow.is_grad_enabled()


def test_retain_grad_follows_an_in_place_op():
    y = leaf(1) * 2
    y.retain_grad()
    (y.mul_(3) * 5).backward()
    assert y.grad.item() == 5


class ScaledExp(flow.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor):
        y = (x * factor).exp()
        order = x.argsort()
        ctx.save_for_backward(None, y)
        ctx.factor = factor
        return y, "label", order

    @staticmethod
    def backward(ctx, grad, _label, _order):
        assert ctx.needs_input_grad == (True, False)
        return grad * ctx.saved_tensors[1] * ctx.factor, None


def test_a_function_differentiates_twice_through_a_saved_output():
    x = leaf(0)
    y, label, order = ScaledExp.apply(x, 3)
    (first,) = flow.autograd.grad(y, x, create_graph=True)
    assert (label, order.requires_grad, first.item(), flow.autograd.grad(first, x)[0].item()) == ("label", False, 3, 9)


def test_a_function_may_write_to_a_view():
    class Triple(flow.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x)
            return x.mul_(3)

        @staticmethod
        def backward(ctx, grad):
            return grad * 3

    x = leaf(1, 2)
    y = x * 1
    Triple.apply(y[:1])
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([3, 2], [3, 1])


def test_a_function_may_run_a_backward_pass_of_its_own():
    class Recompute(flow.autograd.Function):
        @staticmethod
        def forward(x):
            return x**3

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs)

        @staticmethod
        def backward(ctx, grad):
            x = ctx.saved_tensors[0].detach().requires_grad_()
            with flow.enable_grad():
                (x**3).backward(grad)
            return x.grad

    x = leaf(2)
    Recompute.apply(x).backward()
    assert x.grad.item() == 12


@pytest.mark.parametrize("result", [(), flow.ones(3), (flow.ones(2), flow.ones(2))])
def test_a_function_must_return_fitting_gradients(result):
    class Wrong(flow.autograd.Function):
        forward = staticmethod(lambda ctx, x: x)
        backward = staticmethod(lambda ctx, grad: result)

    with pytest.raises(RuntimeError, match="Wrong"):
        Wrong.apply(leaf(1, 2)).sum().backward()


def test_modes_work_as_blocks_decorators_and_calls():
    @flow.no_grad
    def bare():
        return flow.is_grad_enabled()

    @flow.set_grad_enabled(False)
    def steps():
        yield flow.is_grad_enabled()
        yield flow.is_grad_enabled()

    assert not bare()
    assert [(inside, flow.is_grad_enabled()) for inside in steps()] == [(False, True)] * 2
    with flow.no_grad(), flow.enable_grad():
        assert (leaf(1) * 2).requires_grad
    flow.set_grad_enabled(False)
    assert not flow.is_grad_enabled()
    flow.set_grad_enabled(True)


def test_the_mode_belongs_to_a_thread():
    seen = []
    with flow.no_grad():
        thread = threading.Thread(target=lambda: seen.append(flow.is_grad_enabled()))
        thread.start()
        thread.join()
    assert seen == [True]


@pytest.mark.parametrize("differentiate", [True, False])
def test_a_long_chain_needs_no_deep_stack(differentiate):
    x = leaf(1)

    def run():
        y, one = x, flow.ones(1, requires_grad=True)
        for _ in range(100_000):
            y = y * one
        if differentiate:
            y.backward()

    gc.collect()
    before = memory_allocated()
    previous = threading.stack_size(512 * 1024)
    thread = threading.Thread(target=run)
    thread.start()
    threading.stack_size(previous)
    thread.join()
    assert (x.grad.item() if differentiate else x.grad) == (1 if differentiate else None)
    assert memory_allocated() == before


def test_saved_tensors_are_freed_as_backward_passes_them():
    x, held = flow.ones(1 << 18, requires_grad=True), []
    gc.collect()
    before, y = memory_allocated(), x
    for _ in range(8):
        y = y.tanh()
        y.register_hook(lambda grad: held.append((memory_allocated() - before) >> 20))
    loss = y.sum()
    del y
    loss.backward()
    assert held[1:] == [8, 7, 6, 5, 4, 3, 2]
    assert (memory_allocated() - before) >> 20 == 1


@pytest.mark.parametrize("program", [scale_a_row, multiply_by_itself, lambda fw, x: ScaledExp.apply(x, 2)])
def test_an_abandoned_graph_holds_no_cycle(program):
    gc.collect()
    before = memory_allocated()
    gc.disable()
    program(flow, flow.ones(3, 100, requires_grad=True))
    gc.enable()
    assert memory_allocated() == before


def test_post_accumulate_hooks_see_the_sum():
    leaf, seen = flow.ones(1, requires_grad=True), []
    handle = leaf.register_post_accumulate_grad_hook(lambda tensor: seen.append(tensor.grad.item()))
    for _ in range(2):
        (leaf * 2 + leaf).backward()
    flow.autograd.grad(leaf * 2, leaf)
    handle.remove()
    (leaf * 2).backward()
    assert seen == [3, 6]
    with pytest.raises(RuntimeError, match="leaf"):
        (leaf * 2).register_post_accumulate_grad_hook(print)
