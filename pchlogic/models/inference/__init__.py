"""Exact inference in one model: its worlds as one network, summed out by variable elimination."""
