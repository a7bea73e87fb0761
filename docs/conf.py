"""The documentation site, which `make docs` builds.

Its source folder is the whole repository, so that relative links to the examples and the changelog
work alike in the site and in a repository's browser.
"""

import os
from importlib import metadata

from sphinx.util import inspect

project = html_title = "meps"
release = metadata.version("meps")

root_doc = "docs/index"
include_patterns = ["docs/**", "examples/*.ipynb", "CHANGELOG.md", "CONTRIBUTING.md"]
exclude_patterns = [".*", "build", "results", "docs/_site"]
# Autosummary looks for templates in the source folder, and not beside this file.
templates_path = ["docs/_site/templates"]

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
smartquotes_action = "D"  # Dashes alone, since quotes often stand for Python's.

default_role = "py:obj"
autosummary_ignore_module_all = False
autosummary_imported_members = True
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


def skip_bare_fields(app, what, name, member, skip, options):
    """A named tuple's docstring describes its fields, and their own say nothing."""
    return (member.__doc__ or "").startswith("Alias for field number") or None


def sign_as_init(app, what, name, member, options, signature, result):
    """The agents' common `__new__` takes any arguments, and would hide those of `__init__`."""
    if what != "class" or signature != "(*_, **__)":
        return None
    own = inspect.signature(member.__init__, bound_method=True)
    return inspect.stringify_signature(own, show_annotation=False), result


def setup(app):
    app.connect("autodoc-process-signature", sign_as_init)
    app.connect("autodoc-skip-member", skip_bare_fields)
