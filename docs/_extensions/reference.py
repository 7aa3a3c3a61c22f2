"""A Sphinx extension that writes docs/reference/, and keeps internals out of its signatures."""

import inspect
import re
import shutil
from pathlib import Path
from typing import Any

from api_pages import ApiReference
from op_pages import OpReference
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.inspect import signature, stringify_signature

OPS_YAML = Path(__file__).parents[2] / "ops.yaml"


def _write_reference(app: Sphinx) -> None:
    folder = Path(app.srcdir) / "reference"
    shutil.rmtree(folder, ignore_errors=True)
    ops = OpReference(OPS_YAML)
    for name, text in (ops.pages() | ApiReference(ops.names).pages()).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def _public_signature(
    app: Sphinx, kind: str, name: str, member: Any, options: Any, parameters: str | None, result: str | None
) -> tuple[str | None, str | None]:
    if kind == "class" and parameters == "(*args, **kwargs)":  # those of a `__new__` that passes everything on
        has_own = inspect.isfunction(member.__init__)
        parameters = stringify_signature(signature(member.__init__, True), show_annotation=False) if has_own else "()"
    if parameters:
        parameters = re.sub(r"\(self: [\w.]+(, )?", "(", parameters)  # as pybind11 writes it
        parameters = re.sub(r"\b_types\.", "oneflow.", parameters)
        if private := re.search(r"[=.]_[A-Za-z]\w*", parameters):
            logging.getLogger(__name__).warning(f"the signature of {name} shows the internal {private[0][1:]}")
    return parameters, result


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", _write_reference)
    app.connect("autodoc-process-signature", _public_signature)
    return {"parallel_read_safe": True}
