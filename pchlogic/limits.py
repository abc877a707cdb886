"""The limits on input. Each lies above what users bring; past one, the refusal names it."""

# A sum over 16 binary variables expands to about this many terms, and still fits in memory with ease.
EXPANSION = 500_000

# A mechanism's table in JSON: about 5 MB of text. Past it the mechanism is given as an expression.
JSON_TABLE_ROWS = 200_000
