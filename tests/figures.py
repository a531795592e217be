"""Spares a test the slow part of a report. Its figures are still made, but not saved."""


def save_no_figures(patch):
    empty = {".pdf": b"%PDF", ".svg": b"<svg/>"}
    patch.setattr("formsense.studies.report.assets.drawn", lambda figures: [empty] * len(figures))
