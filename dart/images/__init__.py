"""Decode, crop, name, degrade and synthesise photographs."""
