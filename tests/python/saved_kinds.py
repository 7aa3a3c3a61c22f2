"""One of each kind of thing that users save. Run this file to write them to data/, as this release does."""

import pickle
from pathlib import Path

import oneflow as flow
from oneflow import nn
from oneflow.optim import lr_scheduler

DATA = Path(__file__).parent / "data"


def filled(module):
    """With values that depend on no generator."""
    with flow.no_grad():
        for index, tensor in enumerate(t for t in module.state_dict().values() if t.is_floating_point()):
            tensor.copy_(flow.arange(index, index + tensor.numel()).sin().view(tensor.shape) / 4 + 0.5)
    return module


def batch():
    return flow.arange(24.0).cos().view(3, 2, 4)


def whole_model():
    model = nn.Sequential(
        nn.utils.weight_norm(nn.Conv1d(2, 2, 1)),
        nn.BatchNorm1d(2),
        nn.TransformerEncoderLayer(4, 2, 2, dropout=0.0, batch_first=True),
        nn.utils.spectral_norm(nn.Linear(4, 2)),
        nn.GELU(),
        flow.compile(nn.FusedMLP(2, [2], 2)),
        nn.LSTM(2, 1),
    )
    return filled(model).eval()


class Run:
    """A small training run with all the parts that have a state."""

    def __init__(self):
        self.model = filled(nn.Sequential(nn.Linear(4, 2), nn.BatchNorm1d(2)))
        self.optimizer = flow.optim.AdamW(self.model[0].parameters(), lr=0.1)
        self.other_optimizer = flow.optim.SGD(self.model[1].parameters(), lr=0.1, momentum=0.9)
        stages = [lr_scheduler.LinearLR(self.optimizer), lr_scheduler.MultiStepLR(self.optimizer, [1, 2])]
        self.scheduler = lr_scheduler.SequentialLR(self.optimizer, stages, [1])
        self.other_scheduler = lr_scheduler.CosineAnnealingLR(self.other_optimizer, 5)
        self.scaler = flow.amp.GradScaler(init_scale=4.0, growth_interval=3)

    def loss(self):
        return (self.model(batch()) - batch()[..., :2]).square().mean()

    def step(self):
        self.model.zero_grad()
        self.scaler.scale(loss := self.loss()).backward()
        for optimizer, scheduler in (self.optimizer, self.scheduler), (self.other_optimizer, self.other_scheduler):
            self.scaler.step(optimizer)
            scheduler.step()
        self.scaler.update()
        return loss.item()


class Training(nn.Graph):
    def __init__(self, run):
        super().__init__()
        self.run, self.model = run, run.model
        self.add_optimizer(run.optimizer, lr_sch=run.scheduler)
        self.add_optimizer(run.other_optimizer, lr_sch=run.other_scheduler)
        self.set_grad_scaler(run.scaler)

    def build(self):
        (loss := self.run.loss()).backward()
        return loss


def everything():
    run, graph, mesh = Run(), Training(Run()), flow.placement("cpu", [[0]])
    for _ in range(2):
        run.step(), graph()
    flow.rand(1, generator=(generator := flow.Generator().manual_seed(7)))
    return {
        "tensor": nn.Parameter(flow.arange(6.0).view(2, 3).t().half()),
        "global": flow.tensor([1, 2], placement=mesh, sbp=[flow.sbp.split(0), flow.sbp.partial_sum]),
        "values": [flow.int8, flow.channels_last, flow.device("cuda:1"), flow.Size([2]), mesh, flow.sbp.broadcast],
        "states": {name: part.state_dict() for name, part in vars(run).items()},
        "parts": vars(run),
        "graph": graph.state_dict(),
        "model": whole_model(),
        "top": flow.tensor([1, 3, 2]).max(0),
        "generator": generator,
        "generator_state": generator.get_state(),
    }


if __name__ == "__main__":
    flow.save(everything(), DATA / f"release_{flow.__version__}.ckpt")
    (DATA / f"release_{flow.__version__}.pickle").write_bytes(pickle.dumps(everything(), 4))
