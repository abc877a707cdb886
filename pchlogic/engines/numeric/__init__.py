"""Witnesses of non-linear systems: floats find a solution, and exact arithmetic repairs and checks it."""
