"""Answers for people and programs: terminal, JSON, HTML, LaTeX and plots. Knows no engine."""
