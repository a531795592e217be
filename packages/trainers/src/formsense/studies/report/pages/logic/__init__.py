"""The logic study in words."""
