"""Compiled plans, and the cache that holds them."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from oneflow import _C, Tensor
from oneflow.nn.graph._arguments import Arguments
from oneflow.nn.graph._nesting import Outline, flatten, rebuild
from oneflow.nn.graph._tracing import PHASES, Tracer


class Node(NamedTuple):
    """One step of a plan. A fused one names its ops joined by ``+``."""

    op: str
    phase: str
    stage: int
    recompute_scope: int
    micro_batch: int


class Plan:
    """What a graph runs for one kind of call. ``str`` gives its nodes with their shapes and source lines."""

    def __init__(self, program: _C._Program, arena: _C._Arena, skipped: Collection[str] = ()) -> None:
        run_passes(program, _C._lowering_passes(), skipped)
        self._core = _C._Plan(program, arena)
        self._runs = 0

    @property
    def nodes(self) -> list[Node]:
        """The steps, in the order that they run."""
        return [Node(op, PHASES[phase], *tags) for op, (phase, *tags) in self._core.nodes()]

    @property
    def temporary_bytes(self) -> int:
        """The size of the blocks, one for each device, that hold all but the inputs, the outputs and the state."""
        return self._core.arena_bytes()

    @property
    def state_bytes(self) -> int:
        """What this rank holds of the parameters, buffers and optimizer state that the plan uses."""
        return self._core.workload()[0]

    @property
    def flops(self) -> int:
        """The arithmetic that this rank does in one run. A product's multiply and add count as two."""
        return round(self._core.workload()[1])

    @property
    def bytes_sent(self) -> int:
        """What this rank sends to others in one run."""
        return self._core.workload()[2]

    @property
    def cuda_graphs(self) -> int:
        """How many CUDA Graphs a run launches. They are captured in the second run."""
        return self._core.cuda_graphs()

    def _run(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        outputs = self._core.run(inputs)
        self._runs += 1
        if self._runs == 2 and (failure := self._core.capture_failure()):
            warnings.warn(f"a plan launches its kernels one by one, as capturing them failed: {failure}", stacklevel=4)
        return outputs

    def to_graphviz(self) -> str:
        """The flow of data, in the DOT language."""
        return self._core.to_graphviz()

    def __str__(self) -> str:
        return self._core.to_text()


def run_passes(program: _C._Program, names: Iterable[str], skipped: Collection[str]) -> None:
    """Rewrite the program with each of the passes in turn."""
    for name in names:
        if name not in skipped:
            program.run_pass(name)


class Results:
    """How a traced function's result is made from a plan's inputs and outputs.

    An input that is returned, as after an in-place op, comes back as the caller's own tensor.
    """

    def __init__(self, result: object, inputs: Sequence[Tensor], outputs: list[Tensor]) -> None:
        """Append the result's other tensors to ``outputs``."""
        tensors: list[Tensor] = []
        objects: list[object] = []
        self._outline: Outline = flatten(result, tensors, objects)
        if objects:
            raise TypeError(
                f"a graph cannot return a {type(objects[0]).__name__}; use tensors, numbers, lists, tuples and dicts"
            )
        places = {id(tensor): place for place, tensor in enumerate([*inputs, *outputs])}
        for tensor in tensors:
            if id(tensor) not in places:
                places[id(tensor)] = len(inputs) + len(outputs)
                outputs.append(tensor)
        self._places = [places[id(tensor)] for tensor in tensors]

    def build(self, inputs: list[Tensor], outputs: Sequence[Tensor]) -> object:
        """The result of one run."""
        return rebuild(self._outline, map([*inputs, *outputs].__getitem__, self._places))


class _Cached(Protocol):
    """What a cache holds."""

    def is_current(self) -> bool:
        """Whether all that its trace relied on is still so."""


_Entry = TypeVar("_Entry", bound=_Cached)


class PlanCache(Generic[_Entry]):
    """The most recently used plans. They share one block for their temporaries."""

    def __init__(self, owner: str) -> None:
        self.arena = _C._Arena()
        self._owner = owner
        self._by_key: dict[Hashable, list[_Entry]] = {}
        self._by_age: OrderedDict[_Entry, Hashable] = OrderedDict()
        self._unsettled: set[int] = set()  # the hashes of keys whose last trace was not kept
        self._warned: set[str] = set()

    def __iter__(self) -> Iterator[_Entry]:
        return iter(self._by_age)

    def find(self, arguments: Arguments) -> _Entry | None:
        """The plan for this call, if there is one."""
        for entry in self._by_key.get(arguments.key, ()):
            if entry.is_current():
                self._by_age.move_to_end(entry)
                return entry
        return None

    def offer(self, arguments: Arguments, entry: _Entry, tracer: Tracer, capacity: int) -> bool:
        """Keep a new plan if later calls can use it. False if its function seems never to allow that."""
        # A first call often sets something up, such as a cache, so a trace with lasting effects gets a second try.
        is_second_try = hash(arguments.key) in self._unsettled
        if not tracer.is_repeatable or (tracer.leaves_tensors_behind and not is_second_try):
            self._unsettled.add(hash(arguments.key))
            return not is_second_try
        self._unsettled.discard(hash(arguments.key))
        self.add(arguments, entry, capacity)
        return True

    def add(self, arguments: Arguments, entry: _Entry, capacity: int) -> None:
        """Keep a plan, and drop the least recently used beyond ``capacity``."""
        self._by_key.setdefault(arguments.key, []).insert(0, entry)
        self._by_age[entry] = arguments.key
        while len(self._by_age) > capacity:
            oldest, key = self._by_age.popitem(last=False)
            self._by_key[key].remove(oldest)
            if not self._by_key[key]:
                del self._by_key[key]
            self.warn_once(
                f"has needed more than {capacity} plans. Each new shape, Python argument or module attribute compiles "
                "another, so pass numbers that change as tensors"
            )

    def clear(self) -> None:
        """Drop all plans and their memory."""
        self._by_key.clear()
        self._by_age.clear()
        self.arena = _C._Arena()

    def warn_once(self, problem: str) -> None:
        """Warn of a problem unless that has been done."""
        if problem not in self._warned:
            self._warned.add(problem)
            warnings.warn(f"{self._owner} {problem}", stacklevel=4)


REBINDS_STATE = (
    "replaces a tensor that it reads or writes, which a plan cannot repeat; keep that tensor or make it a buffer"
)
