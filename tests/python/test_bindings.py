"""Where the core meets Python: who owns what, what is freed when, and what a failed call leaves behind."""

import gc
import pickle
import sys
import textwrap
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import oneflow as flow
import processes
from meshes import B, S, mesh, on_ranks
from oneflow.utils.global_view import record_conversions


def output_of(program, **variables):
    """What a fresh process prints. It has to exit cleanly."""
    source = "import oneflow as flow\n" + textwrap.dedent(program)
    status, out, _ = processes.run([sys.executable, "-c", source], **variables)
    assert status == 0
    return out.strip()


def test_every_public_name_of_the_extension_is_an_op():
    others = [name for name, value in vars(flow._C).items() if name[0] != "_" and not is_op(value)]
    assert others == []


def is_op(value):
    return getattr(value, "__self__", None) is flow._C


@pytest.mark.parametrize("through", [lambda data: data, lambda data: data[:1], flow.Tensor.detach])
def test_a_write_to_saved_data_is_noticed(through):
    data = flow.ones(2).data
    loss = (data * flow.ones(2, requires_grad=True)).sum()
    through(data).add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_write_to_data_is_hidden_from_the_original():
    weight = flow.ones(2, requires_grad=True)
    loss = (weight * weight).sum()
    weight.data.add_(1)
    loss.backward()
    assert weight.grad.tolist() == [4, 4]


def hooked(kind, calls):
    """A tensor that its own hook refers to."""
    leaf = flow.ones(2, requires_grad=True)
    tensor = leaf * 2 if kind == "result" else leaf
    register = tensor.register_post_accumulate_grad_hook if kind == "accumulated" else tensor.register_hook
    register(lambda _: calls.append(tensor.tolist()))
    return tensor


@pytest.mark.parametrize("kind", ["leaf", "accumulated", "result"])
def test_a_tensor_in_a_cycle_with_its_hook_lives_as_long_as_a_graph_needs_it(kind):
    calls = []
    tensor = hooked(kind, calls)
    loss, alive = tensor.sum(), weakref.ref(tensor)
    del tensor
    gc.collect()
    loss.backward()
    assert len(calls) == 1
    del loss
    gc.collect()
    assert alive() is None


def test_long_chains_of_owners_are_freed_without_recursion():
    program = """
        import threading
        def with_grad(grad):
            tensor = flow.empty(1)
            tensor.grad = grad
            return tensor
        def build_and_drop():
            for link in (flow.from_dlpack, with_grad):
                tensor = flow.ones(1)
                for _ in range(20_000):
                    tensor = link(tensor)
            del tensor
            print("freed")
        threading.stack_size(256 << 10)
        threading.Thread(target=build_and_drop).start()
    """
    assert output_of(program) == "freed"


def test_reports_of_conversions_may_end_in_any_order_and_any_thread():
    program = """
        import threading
        from oneflow.utils.global_view import record_conversions
        outer, inner, foreign = (record_conversions() for _ in range(3))
        thread = threading.Thread(target=foreign.__enter__)
        thread.start()
        thread.join()
        reports = outer.__enter__(), inner.__enter__()
        outer.__exit__(None, None, None)
        flow.ones(2, placement=flow.placement.all("cpu"), sbp=flow.sbp.split(0)).to_global(sbp=flow.sbp.broadcast)
        inner.__exit__(None, None, None)
        foreign.__exit__(None, None, None)
        print(*map(len, reports))
    """
    assert output_of(program) == "0 1"


@on_ranks(2)
def test_an_explicit_conversion_goes_by_the_name_that_was_called():
    tensor = flow.ones(4, placement=mesh(), sbp=S(0), requires_grad=True)
    with record_conversions() as report:
        whole = tensor.to_global(sbp=B)
    assert [conversion.op for conversion in report] == ["to_global"]
    assert whole.grad_fn.name() == "ToGlobalBackward"


def test_python_may_exit_while_a_daemon_thread_reads_records(tmp_path):
    (tmp_path / "records").write_bytes(bytes(1 << 22))
    program = f"""
        import threading
        reader = flow.nn.RawReader([{str(tmp_path / "records")!r}], (1 << 12,), flow.uint8, 512)
        reading = threading.Event()
        def read():
            while reader() is not None:
                reading.set()
        threading.Thread(target=read, daemon=True).start()
        print(reading.wait())
    """
    assert output_of(program) == "True"


def test_backward_passes_in_several_threads_lose_no_gradient():
    weight = flow.ones(400, 400, requires_grad=True)  # so large that adding to its gradient drops the GIL
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: (weight * 1).sum().backward(), range(300)))
    assert weight.grad.min().item() == weight.grad.max().item() == 300


def test_a_child_may_run_a_graph_that_another_thread_was_running_at_the_fork():
    program = """
        import os, signal, threading
        graph, x = flow.nn.Graph.trace(lambda x: (x @ x).sum()), flow.ones(400, 400)
        running = threading.Event()
        def run():
            while graph(x) is not None:
                running.set()
        threading.Thread(target=run, daemon=True).start()
        running.wait()
        if os.fork() == 0:
            signal.alarm(50)
            os._exit(graph(x).item() != 400**3)
        print(os.wait()[1])
    """
    assert output_of(program) == "0"


def test_a_call_that_fails_leaves_its_destinations_as_they_were():
    tracked, values = flow.empty(0, requires_grad=True), flow.empty(0)
    with pytest.raises(RuntimeError, match="out= does not support gradients"):
        flow.add(flow.ones(2), 1, out=tracked)
    with pytest.raises(RuntimeError, match="does not fit"):
        flow.sort(flow.ones(2), out=(values, flow.empty(3, dtype=flow.int64)))
    assert tracked.shape == values.shape == (0,)


@on_ranks(2)
def test_an_empty_global_destination_stays_global():
    out = flow.empty(0, placement=mesh(), sbp=S(0))
    flow.add(flow.ones(3, placement=mesh(), sbp=S(0)), 1, out=out)
    assert out.sbp == (S(0),)
    assert out.tolist() == [2, 2, 2]


def test_an_integer_need_not_fit_int64_where_a_float_is_wanted():
    assert flow.tensor([10**30, 1], dtype=flow.float64).tolist() == [1e30, 1]
    assert flow.nn.functional.softplus(flow.ones(1), threshold=10**30).item() == pytest.approx(1.3132617)
    with pytest.raises(OverflowError):
        flow.tensor([10**400], dtype=flow.float64)


def test_several_results_are_named_after_the_function_and_unpickle_in_another_process():
    results = flow.tensor([[1.0, 3.0]]).max(1)
    assert repr(results).startswith("oneflow.return_types.max(")
    assert type(results) is type(flow.max(flow.ones(1), 0)) is flow.return_types.max
    assert not hasattr(flow.return_types, "add")
    assert output_of(f"import pickle; print(pickle.loads({pickle.dumps(results)!r}).values.tolist())") == "[3.0]"


@pytest.mark.parametrize(("given", "expected"), [(1, "1"), (-1, "3")])
def test_the_local_rank_is_the_rank_unless_a_launcher_has_said(given, expected):
    assert output_of("print(flow.env.get_local_rank())", WORLD_SIZE=4, RANK=3, LOCAL_RANK=given) == expected
