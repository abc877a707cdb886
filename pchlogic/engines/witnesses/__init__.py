"""Models for the prover to show: guessed, made from points, extended from smaller theories, and shortened."""
