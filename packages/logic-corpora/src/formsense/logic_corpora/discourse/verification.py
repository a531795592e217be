"""Checks a row with the strict grammar and a SAT solver, which share nothing with the speaker."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from ..errors import SOLVER_SECONDS
from ..language.formula import ARITY, Formula
from ..language.grammar import read_sentence, symbol_names
from ..language.solvers import Deadline, Sat
from .config import DiscourseConfig
from .trees import END, binary_form, unary_form


def fault(
    row: Mapping[str, Any], config: DiscourseConfig, held_out: Collection[int], one_world: bool
) -> str | None:
    names, worlds = symbol_names(config.symbols), row["worlds"]
    if "text" in row:
        *sentences, rest = row["text"].split(END)
    else:
        *words, sentence = row["source"].split(" ", 2 * len(names))
        sentences, rest = [sentence], ""
        if words[::2] != names or ["".join(words[1::2])] != worlds:
            return "its assignment is not its world"
    if rest or not sentences or not len(sentences) == len(worlds) == len(row["formulas"]):
        return "it does not have one whole sentence for each formula and world"
    if one_world and len(set(worlds)) > 1:
        return "it is about more than one world"
    language = config.language
    for sentence, written, world in zip(map(str.strip, sentences), row["formulas"], worlds, strict=True):
        formula = read_sentence(sentence, language)[0]
        if formula is None or formula.depth > config.max_depth or not {*formula.variables} <= {*names}:
            return f"{sentence} is not in the language"
        if re.sub(r"(?<=[^a-z\d])\d+", "", sentence) != written:
            return f"{sentence} is not the formula {written}"
        if _form(formula) in held_out:
            return f"{sentence} has a form that is held out"
        with Sat(formula.postfix, Deadline(SOLVER_SECONDS)) as solver:
            true = solver.satisfiable((name, value == "T") for name, value in zip(names, world, strict=True))
        if "FT"[true] != row.get("target", "T"):
            return f"{sentence} is {'true' if true else 'false'} in the world {world}"
    return None


def _form(formula: Formula) -> int:
    stack: list[int] = []
    for item in formula.postfix:
        operands = sorted(stack.pop() for _ in range(ARITY.get(item, 0)))
        stack.append(
            binary_form(*operands) if len(operands) == 2 else unary_form(*operands) if operands else 0
        )
    return stack[0]
