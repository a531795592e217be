"""Tests across seeds, on scores and on learning curves."""
