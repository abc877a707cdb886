"""Causal diagrams are the kernel's."""

from pchlogic.kernel.diagram import Diagram, Edge, Neighbours, linked, reach

__all__ = ["Diagram", "Edge", "Neighbours", "linked", "reach"]
