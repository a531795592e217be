"""A file for each thing that the study measures."""
