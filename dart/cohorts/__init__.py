"""Biobank fields, diagnoses, matching and balance."""
