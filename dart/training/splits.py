"""Splits by a hash of the participant, so no list of people needs keeping."""

from hashlib import sha256


def position(participant: str) -> float:
    """A fixed, evenly spread number from 0 to 1."""
    return int.from_bytes(sha256(participant.encode()).digest()[:6]) / 2**48


def split(participant: str) -> str:
    """70% train, 10% validation and 20% test."""
    place = position(participant)
    return "train" if place < 0.7 else "validation" if place < 0.8 else "test"
