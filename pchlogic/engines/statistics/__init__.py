"""Sampling error: exact intervals for counts, as assumptions."""
