"""Probes with controls, and significance tests across seeds. Arrays go in; frozen results come out.

The names in __init__.pyi load on first use, so that a command imports only the libraries that it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
