"""The custom study in words."""
