"""Generalisation splits: the kind of sentence that only `test` has."""

from ..config import LogicConfig
from ..errors import LogicError


def held_out(formula: str, depth: int, config: LogicConfig) -> bool:
    """Whether a row, given by its `formula` and `depth` columns, is of the held-out kind."""
    if config.hold_out_depth is not None and depth > config.hold_out_depth:
        return True
    if config.hold_out_pairing is None:
        return False
    language = config.language
    upper, lower = (language.by_name[name].sign for name in config.hold_out_pairing.split(" over "))
    waiting, tops = list[str](), list[str]()
    for token in formula.split(" "):
        if token == ")":
            sign = waiting.pop()
            arity = language.by_sign[sign].arity
            if sign == upper and lower in tops[-arity:]:
                return True
            tops[-arity:] = [sign]
        elif token in language.by_sign:
            waiting.append(token)
        elif token != "(":
            tops.append(token)
    return False


def describe(config: LogicConfig) -> str:
    """What completes "sentences that ..."."""
    kinds = [f"are deeper than {config.hold_out_depth}"] if config.hold_out_depth else []
    if config.hold_out_pairing:
        kinds.append(f"have {config.hold_out_pairing.replace(' over ', ' directly over ')}")
    return " or ".join(kinds)


def kept_chance(config: LogicConfig) -> tuple[float, float]:
    """The chances that a random shape is of the training kind, and that it is held out."""
    upper, _, lower = (config.hold_out_pairing or "").partition(" over ")
    connectives = config.language.connectives
    # For a subtree, the chance of each kind: as a rule, and right under the upper connective. Both are
    # summed, because taking one from 1 would lose a small other.
    free = under = (0.0, 1.0)
    for depth in range(min(config.max_depth, config.hold_out_depth or config.max_depth), 0, -1):
        chance = config.operator_chance(depth)
        kept, lost = {}, {}
        for each in connectives:
            good, bad = under if each.name == upper else free
            kept[each.name] = chance / len(connectives) * good**each.arity
            lost[each.name] = chance / len(connectives) * bad * (1 + good * (each.arity - 1))
        free = 1 - chance + sum(kept.values()), sum(lost.values())
        barred = kept.pop(lower, 0.0)
        under = 1 - chance + sum(kept.values()), free[1] + barred
    return free


def advice_for_more(config: LogicConfig, held: bool) -> str:
    """How to make random shapes fall more often on the held-out side, or on the training side."""
    ways = ["Raise gamma" if held else "Lower gamma"]
    if config.hold_out_depth:
        ways.append(f"{'lower' if held else 'raise'} hold_out_depth")
    if held and (config.hold_out_depth or 2) >= config.max_depth:
        ways = ["Raise max_depth", *ways[1:]]
    return ", or ".join(ways)


def check_shapes(config: LogicConfig) -> None:
    """Refuse a split that random shapes would fill one side of never, or too slowly to finish."""
    if not config.holds_out:
        return
    sizes = config.train_size, config.test_size
    for held, (chance, size) in enumerate(zip(kept_chance(config), sizes, strict=True)):
        # Drawing gives up, in `splits`, at under 1 in 100 if the split would take 2 million draws more.
        if chance < 1e-4 or (chance < 0.008 and size > 3e6 * chance):
            share = f"1 in {1 / chance:,.0f} sentences is" if chance else "no sentence is"
            raise LogicError(
                f"Cannot hold out sentences that {describe(config)}: with gamma = {config.gamma:g} and "
                f"max_depth = {config.max_depth}, {share} {'of that kind' if held else 'of another kind'}, "
                f"and {'test' if held else 'train'} needs {size:,}. {advice_for_more(config, bool(held))}."
            )
