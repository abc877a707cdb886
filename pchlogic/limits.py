"""The limits on input. Each lies above what users bring; past one, the refusal names it."""

# A sum over 16 binary variables expands to about this many terms, and still fits in memory with ease.
EXPANSION = 500_000
