"""The Sphinx configuration for ``make docs``. It generates a page for each public name."""

import shutil
from pathlib import Path

import noisecore

project = "noisecore"
release = noisecore.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autosummary", "sphinx_click"]
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
templates_path = ["templates"]
exclude_patterns = ["templates"]

_SUMMARY = """
{module}
{underline}

.. currentmodule:: {module}

.. autosummary::
   :toctree: .
   :signatures: none

   {names}
"""
_RESULTS = """
Result types
------------

.. currentmodule:: noisecore

.. autosummary::
   :toctree: .
   :signatures: none

   ~evaluation.comparison.Comparison
   ~workflows.search.Recommendation
   ~workflows.recommender.RecommenderEvaluation
   ~workflows.portfolio.Workflow
"""
_COMMANDS = """Command reference
=================

.. click:: noisecore.cli:main
   :prog: noisecore
   :nested: full
"""


def write_reference(directory):
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    page = "API reference\n=============\n"
    for module in noisecore, noisecore.kernels, noisecore.datasets, noisecore.plot:
        names = sorted(name for name in module.__all__ if callable(getattr(module, name)))
        underline = "-" * len(module.__name__)
        page += _SUMMARY.format(
            module=module.__name__, underline=underline, names="\n   ".join(names)
        )
    (directory / "api.rst").write_text(page + _RESULTS)
    (directory / "commands.rst").write_text(_COMMANDS)


write_reference(Path(__file__).parent / "reference")
