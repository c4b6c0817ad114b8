"""Training and judging the trait models."""
