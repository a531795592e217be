"""The shared measures. Each file here that has an `INSTRUMENT` is part of every built-in study."""

import pkgutil
from importlib import import_module

from ..records.instrument import Instrument


def shared_instruments() -> list[Instrument]:
    modules = [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    return [module.INSTRUMENT for module in modules if hasattr(module, "INSTRUMENT")]
