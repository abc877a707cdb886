"""Do-calculus: its rules, a checker for the steps of a derivation, and derivations that it accepts."""
