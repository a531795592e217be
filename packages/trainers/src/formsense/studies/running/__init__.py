"""Builds, trains and measures whatever a folder lacks."""
