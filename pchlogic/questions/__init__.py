"""One module per command: which engines to try, and the checked answer."""
