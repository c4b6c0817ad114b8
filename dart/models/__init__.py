"""Networks, model folders, runtimes and the shipped weights."""
