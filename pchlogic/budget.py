"""Counted work is the kernel's."""

from pchlogic.kernel.budget import *  # noqa: F403
