"""The libraries that are installed only on request."""

import importlib
from typing import Any

from pchlogic.errors import InputError


def library(module: str, package: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f"this needs the library {package}: run `pip install 'pchlogic[{extra}]'`") from None
