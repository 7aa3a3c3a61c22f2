"""All of ops.yaml, checked across entries."""

from dataclasses import dataclass

from .entries import read_entries
from .gradients import fuse_backward
from .model import Op, parse_op
from .native import NativeNames
from .source import unknown
from .tensor_code import Library


@dataclass(frozen=True)
class Schema:
    ops: dict[str, Op]
    native: NativeNames

    @property
    def library(self) -> Library:
        return Library(self.ops, self.native.helpers)


def _check_references(op: Op, ops: dict[str, Op], native: NativeNames) -> None:
    kernels = native.cpu_kernels
    if op.body == "kernel" and op.code not in kernels:
        op.code.fail(unknown("kernel", op.code, kernels) + f" (no file in oneflow/kernels has 'void {op.code}(')")
    if op.body == "view" and op.code not in native.views:
        op.code.fail(unknown("stride helper", op.code, native.views))
    if op.name in native.helpers:
        op.name.fail(f"'{op.name}' is already the name of a helper")
    for name in op.tested_via:
        if name not in ops or not ops[name].samples:
            name.fail(unknown("op with samples", name, (other.name for other in ops.values() if other.samples)))


def load_schema(data: bytes, native: NativeNames) -> Schema:
    ops: dict[str, Op] = {}

    def add(op: Op) -> None:
        if op.name in ops:
            op.name.fail(f"the op '{op.name}' is already declared on line {ops[op.name].name.line}")
        ops[op.name] = op

    for entry in read_entries(data):
        add(parse_op(entry))
    for op in list(ops.values()):
        _check_references(op, ops, native)
        for derived in fuse_backward(op, ops):
            add(derived)
    return Schema(ops, native)
