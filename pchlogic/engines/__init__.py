"""Search for proofs and witnesses. What an engine finds counts only once it has been checked."""
