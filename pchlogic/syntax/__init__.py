"""The language: its trees, their text, and what the shorthand stands for. Knows no model or solver."""
