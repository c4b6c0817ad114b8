"""One module per command; also the Python API."""
