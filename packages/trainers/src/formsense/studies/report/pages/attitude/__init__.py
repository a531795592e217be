"""The attitude study in words."""
