"""Structural causal models, theories and exact valuation. Knows no solver."""
