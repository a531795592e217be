"""Small LSTMs and Transformers, and one loop that trains them.

Importing this package makes the `transformers` Auto classes load its run folders. It does not import
torch: the names in __init__.pyi load on first use, so that `--help` and `status` answer at once.
"""

import lazy_loader

from .registration import register_with_transformers

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_with_transformers()
