"""From a study's tables to its figures and one page."""
