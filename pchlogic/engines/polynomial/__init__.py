"""Refutations of non-linear systems. docs/polynomial.md describes the methods."""
