"""An exact logic checker for Pearl's Causal Hierarchy.

    >>> import pchlogic
    >>> pchlogic.check("P(y | do(x)) = P(y | x)", graph="X -> Y, X <-> Y").verdict
    'invalid'

The public names are those of `pchlogic.api`, which is imported on first use so that `pch` starts quickly.
"""

# ruff: noqa: F405

import importlib
from typing import TYPE_CHECKING

__all__ = [
    "Census",
    "Formula",
    "Graph",
    "InputError",
    "Interrupted",
    "Model",
    "Result",
    "Results",
    "Survey",
    "Theory",
    "ask",
    "bound",
    "check",
    "cht",
    "compare",
    "estimate",
    "examples",
    "find",
    "fit",
    "identify",
    "load",
    "load_ipython_extension",
    "run",
    "search",
    "verify",
    "when",
]

if TYPE_CHECKING:
    from pchlogic.api import *  # noqa: F403
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'pchlogic' has no attribute {name!r}")
        return getattr(importlib.import_module("pchlogic.api"), name)

    def __dir__():
        return list(__all__)
