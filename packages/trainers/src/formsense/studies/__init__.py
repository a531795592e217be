"""Whole studies: build the corpora, train, measure, test and report. Needs the `studies` extra."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
