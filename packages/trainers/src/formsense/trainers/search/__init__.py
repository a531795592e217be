"""Searching over training settings."""
