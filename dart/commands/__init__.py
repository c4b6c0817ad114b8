"""One module per command, with the Python function of the same name."""
