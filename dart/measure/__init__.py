"""From a photograph's anatomy to numbers."""
