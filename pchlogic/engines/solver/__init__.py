"""All that is said to Z3, as SMT-LIB text, and the process in which it runs."""
