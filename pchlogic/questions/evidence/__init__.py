"""What a verdict of the prover has to show, and how that is checked, explained and written down."""
