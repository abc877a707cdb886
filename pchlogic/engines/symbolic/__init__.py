"""Bounds and constraints as formulas in given distributions, for problems that are linear part by part."""
