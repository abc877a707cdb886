"""Questions about real variables, answered by questions about parameters alone."""
