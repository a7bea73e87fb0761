"""The documentation site, which `make docs` builds.

Its source folder is the whole repository, so that relative links to the examples and the changelog
work alike in the site and in a repository's browser.
"""

import os
from importlib import metadata

project = html_title = "meps"
release = metadata.version("meps")

root_doc = "docs/index"
include_patterns = ["docs/**", "examples/*.ipynb", "CHANGELOG.md", "CONTRIBUTING.md"]
exclude_patterns = [".*", "build", "results", "docs/_site"]
templates_path = ["_site/templates"]

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx-mathjax-offline",
    "sphinx_copybutton",
    "sphinxcontrib.programoutput",
]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
# The tests run the notebooks, and the site shows their saved outputs.
nb_execution_mode = "off"
smartquotes = False

default_role = "py:obj"
autosummary_ignore_module_all = False
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"
os.environ["COLUMNS"] = "90"  # The width of each command's help.

html_theme = "furo"
html_static_path = ["_site/static"]
html_css_files = ["site.css"]
html_extra_path = ["_site/root"]
html_show_copyright = False
html_copy_source = False
copybutton_exclude = ".linenos, .gp, .go"
