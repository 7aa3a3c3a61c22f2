"""What each release saved still loads, and means the same."""

import io
import pickle

import pytest

import oneflow as flow
import public_surface
from oneflow.testing import assert_close
from saved_kinds import DATA, Run, Training, batch, everything, whole_model


@pytest.fixture(params=sorted(path.name for path in DATA.glob("release_*")))
def saved(request):
    path = DATA / request.param
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else flow.load(path, weights_only=False)


@pytest.fixture(scope="module")
def later_losses():
    """Of the steps that follow the two before the save."""
    run = Run()
    return pytest.approx([run.step() for _ in range(6)][2:], rel=1e-4)


def test_tensors_and_values(saved):
    tensor, spread, mesh = saved["tensor"], saved["global"], flow.placement("cpu", [[0]])
    assert (type(tensor), tensor.dtype, tensor.stride()) == (flow.nn.Parameter, flow.float16, (1, 3))
    assert tensor.requires_grad and tensor.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (spread.tolist(), spread.placement, spread.sbp) == ([1, 2], mesh, (flow.sbp.split(0), flow.sbp.partial_sum))
    assert (saved["top"].values.item(), saved["top"].indices.item()) == (3, 1)
    assert saved["values"] == [flow.int8, flow.channels_last, flow.device("cuda:1"), (2,), mesh, flow.sbp.broadcast]


def test_a_run_continues_from_state_dicts(saved, later_losses):
    run = Run()
    for name, state in saved["states"].items():
        getattr(run, name).load_state_dict(state)
    assert [run.step() for _ in range(4)] == later_losses and run.scaler.get_scale() == 16


def test_a_run_continues_from_whole_objects(saved, later_losses):
    vars(run := Run()).update(saved["parts"])
    assert [run.step() for _ in range(4)] == later_losses and run.scaler.get_scale() == 16


def test_a_graph_continues(saved, later_losses):
    (graph := Training(Run())).load_state_dict(saved["graph"])
    assert [graph().item() for _ in range(4)] == later_losses


def test_a_whole_model_computes_the_same(saved):
    model, fresh = saved["model"], whole_model()
    assert repr(model) == repr(fresh)
    assert_close(model(batch()), fresh(batch()))
    assert_close(flow.nn.utils.remove_weight_norm(model[0]).weight, fresh[0].weight)


def test_generators_continue(saved):
    flow.rand(1, generator=(fresh := flow.Generator().manual_seed(7)))
    generators = fresh, saved["generator"], flow.Generator().set_state(saved["generator_state"])
    assert len({flow.rand(1, generator=generator).item() for generator in generators}) == 1


def test_state_dicts_load_without_running_code():
    states = {name: value for name, value in everything().items() if name in ("states", "graph", "generator_state")}
    flow.save(states, buffer := io.BytesIO())
    assert flow.load(io.BytesIO(buffer.getvalue())).keys() == states.keys()


def test_pickles_hold_only_names_that_are_kept():
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Watcher(io.BytesIO(pickle.dumps(everything()))).load()
    ours = {name for name in named if name.startswith("oneflow")}
    assert ours - public_surface.current().keys() == {"oneflow.return_types.max"}  # which is made on demand
