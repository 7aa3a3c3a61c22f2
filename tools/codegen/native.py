"""Finds the hand-written C++ that entries name, so that a wrong name is reported with its line in the YAML."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class NativeNames:
    helper_headers: tuple[str, ...]
    helpers: frozenset[str]
    views: frozenset[str]
    portable_kernels: frozenset[str]  # built for the CPU and for the GPU
    host_kernels: frozenset[str]  # built once, for the CPU, in kernels/host
    vector_kernels: frozenset[str]  # built once for each instruction set
    gpu_kernels: frozenset[str]
    other_kernels: frozenset[str]  # the CPU's shared drivers, LAPACK and the collectives
    callees: frozenset[str]  # what the files that include ops.h name as functional::NAME or ops::NAME

    @property
    def cpu_kernels(self) -> frozenset[str]:
        return self.portable_kernels | self.host_kernels | self.vector_kernels | self.other_kernels


def _declared(paths: list[Path], pattern: str) -> frozenset[str]:
    return frozenset(name for path in paths for name in re.findall(pattern, path.read_text("utf-8"), re.MULTILINE))


def scan_native_names(core: Path) -> NativeNames:
    """`core` is the folder of the C++ sources."""
    function = r"^(?:using \w+::|[\w:<>]+ )(\w+)[(;]"

    def kernels(*patterns: str) -> frozenset[str]:
        return _declared([path for pattern in patterns for path in core.glob(pattern)], r"^void (\w+)\(")

    headers = sorted((core / "functional").glob("*helpers.h"))
    sources = [
        path.read_text("utf-8") for folder in (core, core.parent / "tests/cpp") for path in folder.rglob("*.cpp")
    ]
    callers = [source for source in sources if '#include "oneflow/functional/ops.h"' in source]
    return NativeNames(
        helper_headers=tuple(path.name for path in headers),
        helpers=_declared(headers, function),
        views=_declared([core / "tensor" / "views.h"], function),
        portable_kernels=kernels("kernels/portable/**/*.cpp"),
        host_kernels=kernels("kernels/host/**/*.cpp"),
        vector_kernels=kernels("kernels/cpu/**/*.cpp"),
        gpu_kernels=kernels("kernels/cuda/**/*.cpp"),
        other_kernels=kernels("kernels/*.cpp", "kernels/linalg/*.cpp", "comm/*kernels.cpp"),
        callees=frozenset(re.findall(r"\b(?:functional|ops)::(\w+)", "".join(callers))),
    )
