"""The discourse study in words."""
