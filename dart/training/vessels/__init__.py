"""Training and judging the measuring models."""
