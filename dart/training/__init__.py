"""Splits, samples, losses, the loop and its checkpoints."""
