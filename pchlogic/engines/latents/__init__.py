"""Witnesses whose confounding comes from independent latents with finitely many values."""
