"""Everything that a user's program can name: exports, their arguments and members, and the commands' flags.

Run it on a release to record that release: python tests/end_to_end/surface.py > surface.json
"""

import inspect
import json
import re
from importlib import import_module
from importlib.metadata import entry_points

import typer
from pydantic import BaseModel

PACKAGES = ("logic_corpora", "attitude_corpora", "probing", "trainers", "trainers.studies")


def _arguments(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{name}: argument {place} is {parameter.name}"
        yield f"{name}: takes {parameter.name}"
        if parameter.default is not parameter.empty:
            yield re.sub(r" at 0x\w+", "", f"{name}: {parameter.name} defaults to {parameter.default!r}")


def _members(name, kind):
    if issubclass(kind, BaseModel):
        for key, field in kind.model_fields.items():
            yield f"{name}: takes {key}"
            if not field.is_required():
                yield f"{name}: {key} defaults to {field.get_default(call_default_factory=True)!r:.80}"
    elif issubclass(kind, BaseException):
        yield from (f"{name}: is a {base.__name__}" for base in kind.__mro__[1:])
    else:
        yield from _arguments(name, kind)
    own = (key for base in kind.__mro__ if base.__module__.startswith("formsense") for key in vars(base))
    yield from (f"{name}: has {key}" for key in own if not key.startswith(("_", "model_")))


def exports():
    for package in PACKAGES:
        module = import_module(f"formsense.{package}")
        for key in module.__all__:
            name, value = f"{package}.{key}", getattr(module, key)
            yield name
            if inspect.isclass(value):
                yield from _members(name, value)
            elif callable(value):
                yield from _arguments(name, value)
            else:
                yield f"{name}: holds {[getattr(each, 'name', each) for each in value]}"


def flags():
    for script in (e for e in entry_points(group="console_scripts") if e.name.startswith("formsense-")):
        program = typer.main.get_command(import_module(script.module).app)
        for word, command in (getattr(program, "commands", None) or {"": program}).items():
            called = f"{script.name} {word}".strip()
            for place, parameter in enumerate(p for p in command.params if p.param_type_name == "argument"):
                yield f"{called}: argument {place} takes {parameter.nargs}"
            for parameter in command.params:
                spellings = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag[0] == "-"]
                yield from (f"{called} {flag} defaults to {parameter.default!r}" for flag in spellings)


def required():
    """The arguments without a default. A release may add none."""
    facts = set(exports())
    taken = (fact.split(": takes ") for fact in facts if ": takes " in fact)
    defaults = {re.sub(" defaults to .*", "", fact) for fact in facts if " defaults to " in fact}
    return {f"{name}: {key}" for name, key in taken if f"{name}: {key}" not in defaults}


if __name__ == "__main__":
    print(json.dumps({"offers": sorted({*exports(), *flags()}), "requires": sorted(required())}, indent=0))
