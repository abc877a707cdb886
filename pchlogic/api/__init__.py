"""The Python API. Python values are written as .pch text and loaded, so they meet the same checks."""

from pchlogic.api.functions import (
    ask,
    bound,
    check,
    compare,
    estimate,
    examples,
    find,
    fit,
    identify,
    load,
    run,
    verify,
    when,
)
from pchlogic.api.notebook import load_ipython_extension
from pchlogic.api.objects import Model, Result, Results, Theory
from pchlogic.api.studies import Census, Survey, cht, search
from pchlogic.api.values import Formula, Graph
from pchlogic.errors import InputError
from pchlogic.kernel.budget import Interrupted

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
