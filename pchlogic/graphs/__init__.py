"""Causal diagrams and what follows from a graph alone. Knows no model or solver."""
