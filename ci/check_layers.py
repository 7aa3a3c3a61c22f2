"""Check that each C++ folder includes only itself and the folders before it in LAYERS."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = "base device tensor data schema kernels comm vm boxing autograd graph functional api".split()
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"|<(?=oneflow/))([^">]+)')


def violations(core: Path) -> Iterator[str]:
    """One message for each include under ``core`` that points the wrong way."""
    for path in sorted([*core.rglob("*.h"), *core.rglob("*.cuh"), *core.rglob("*.cpp")]):
        layer = path.relative_to(core).parts[0]
        if layer not in LAYERS:
            yield f"{path}: {layer} is not one of the layers: {', '.join(LAYERS)}"
            continue
        allowed = tuple(f"oneflow/{name}/" for name in LAYERS[: LAYERS.index(layer) + 1])
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            if (match := INCLUDE.match(line)) and (not match[1].startswith(allowed) or ".." in match[1]):
                yield f"{path}:{number}: {layer} may not include {match[1]}, but only from {', '.join(allowed)}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parents[1] / "oneflow")) or None)
