"""Questions about a union of theories, one for each diagram of a class."""
