"""The checker of proofs: integers and fractions only, and no search."""
