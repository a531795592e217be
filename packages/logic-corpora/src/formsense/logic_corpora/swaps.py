"""Whether a sentence still obeys its corpus's rule after one connective or truth value is changed."""

from collections.abc import Iterator

from .config import LogicConfig
from .errors import SOLVER_SECONDS
from .formula import ARITY, truth_table
from .informativity import solved, variable_counts
from .language import Connective
from .semantics import all_worlds, is_satisfiable
from .solvers import Deadline

_PATIENCE = 2_000_000  # work on one informativity sentence


class Sentence:
    """A row's text and formula, taken apart so that one token can be changed."""

    def __init__(self, text: str, formula: str, config: LogicConfig) -> None:
        self.tokens, self.plain = text.split(" "), formula.split(" ")
        self.postfix = config.language.postfix(formula)
        tail = self.tokens[len(self.plain) + 1 :]
        self.world = {name: int(value == "T") for name, value in zip(tail[::2], tail[1::2], strict=True)}
        self._language = config.language

    def swaps(self) -> Iterator[tuple[int, int, Connective, Connective]]:
        """Each connective's place among the tokens and in the postfix, with each that could replace it."""
        language, waiting, node = self._language, [], 0
        for place, token in enumerate(self.plain):
            if token in language.by_sign:
                waiting.append(place)
            elif token != "(":
                if token == ")":
                    old = language.by_sign[self.plain[at := waiting.pop()]]
                    yield from ((at, node, old, new) for new in language.rivals(old))
                node += 1

    def swapped(self, node: int, new: Connective) -> tuple[str, ...]:
        return (*self.postfix[:node], new.item, *self.postfix[node + 1 :])


class Rule:
    """`work` counts steps of under a microsecond. Stopping by it, unlike by a clock, is repeatable."""

    def __init__(self, constraint: str, config: LogicConfig) -> None:
        self.constraint, self.config, self.work = constraint, config, 0
        self._said: dict[tuple[str, ...], bool | None] = {}

    def broken(self, postfix: tuple[str, ...], world: dict[str, int]) -> bool | None:
        """None if the search for worlds was given up, which takes far more worlds than the paper's four."""
        self.work += len(postfix)
        if self.constraint == "grounding":
            return not truth_table(postfix, world, 1)
        if self.constraint == "truthfulness":
            return not is_satisfiable(postfix, Deadline(SOLVER_SECONDS))
        numbers: dict[str, str] = {}
        pattern = tuple(i if i in ARITY else numbers.setdefault(i, str(len(numbers))) for i in postfix)
        if pattern not in self._said:
            self._said[pattern] = self._is_said(pattern, len(numbers))
        return None if self._said[pattern] is None else not self._said[pattern]

    def _is_said(self, pattern: tuple[str, ...], own: int) -> bool | None:
        """Whether the sentence is a smallest one for any worlds that the generator can draw."""
        config, end = self.config, self.work + _PATIENCE
        # Further variables can only offer smaller sentences. They are of use just to keep worlds distinct.
        found = self._has_worlds(pattern, own, end)
        if not found:
            return found
        true = _table(pattern, own).bit_count()
        for variables in variable_counts(config):
            copies = 1 << variables >> own
            if true * copies >= config.targets and ((1 << own) - true) * copies >= config.alternatives:
                found = variables == own or self._has_worlds(pattern, variables, end)
                if found is not False:
                    return found
        return False

    def _has_worlds(self, pattern: tuple[str, ...], variables: int, end: int) -> bool | None:
        """Search for worlds that leave no smaller sentence. Adding worlds never brings a smaller one back.

        While a smaller sentence fits the worlds chosen so far, one of those where it differs must be added.
        """
        config, table = self.config, _table(pattern, variables)
        items, tried = config.language.items, set()
        pending: list[tuple[tuple[int, ...], tuple[int, ...]]] = [((), ())]
        while pending:
            if self.work > end:
                return None
            targets, alternatives = pending.pop()
            worlds = targets + alternatives
            self.work += 20 + (1 << len(worlds)) + (1 << variables)
            columns = [sum((world >> v & 1) << w for w, world in enumerate(worlds)) for v in range(variables)]
            order = sorted(range(variables), key=columns.__getitem__)
            situation = solved(tuple(sorted(columns)), len(targets), len(worlds), config.language)
            assert situation is not None  # the sentence itself fits
            rival = situation.smallest.sentence(0)
            if len(rival) == len(pattern):
                return True
            rival_items = tuple(str(order[i]) if isinstance(i, int) else items[i] for i in rival)
            differing = table ^ _table(rival_items, variables)
            for world in (w for w in range(1 << variables) if differing >> w & 1):
                if table >> world & 1:
                    more = tuple(sorted((*targets, world))), alternatives
                else:
                    more = targets, tuple(sorted((*alternatives, world)))
                if (
                    len(more[0]) <= config.targets
                    and len(more[1]) <= config.alternatives
                    and more not in tried
                ):
                    tried.add(more)
                    pending.append(more)
        return False


def _table(pattern: tuple[str, ...], variables: int) -> int:
    columns, everywhere = all_worlds(variables)
    return truth_table(pattern, {str(v): column for v, column in enumerate(columns)}, everywhere)
