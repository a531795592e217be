"""Formulas: how they are written, and what they mean. Nothing here knows of a corpus."""
