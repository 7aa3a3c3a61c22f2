"""Sphinx's settings. Build the site with ci/docs."""

import sys
from pathlib import Path

import oneflow

sys.path[:0] = [str(Path(__file__).with_name("_extensions")), str(Path(__file__).parents[1] / "tools")]

project = "oneflow"
release = oneflow.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "reference"]
myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 3
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"oneflow {release}"
html_static_path = ["_static"]
html_css_files = ["site.css"]
pygments_dark_style = "github-dark"
html_show_copyright = False
html_copy_source = False
