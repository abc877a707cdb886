"""What linear programs settle in a system, with their duals as proofs."""
