"""Exact linear programming over laws of units, and polyhedra. Nothing here knows of causality."""
