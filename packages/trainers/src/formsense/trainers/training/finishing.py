"""When a run is evaluated, and whether it has finished learning. Every recipe is judged by this one rule."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ..config import TrainConfig

Ending = Literal["perfect", "levelled", "memorised", "cut-short"]

_GAIN = 0.002  # the least fall in validation loss that counts: in nats, or as a share of a loss above 1
_SHORTEST = 100  # steps, so that there is a curve to draw
_WAIT = 300  # steps without a gain, and at least a third of all so far
_WAIT_UNSOLVED = 2000  # where answers are still wrong, since tasks such as parity give way all at once
SOLVED = 0.9  # the share of right answers from which a task counts as learned
_OVERFITTING = 10  # so many times the least gain above its lowest, a loss is rising and not jittering
_MEMORISED = 4  # validation loss is so many times training loss
_BLOWN_UP = 1.5  # training loss is so many times the untrained model's


class Group(NamedTuple):
    loss: float
    correct: float
    rows: float


class Evaluation(NamedTuple):
    step: int
    loss: float
    correct: float | None  # where rows have answers
    train_loss: float | None  # since the evaluation before
    groups: Mapping[str, Group] = {}  # where rows have answers


def evaluations(metrics: Iterable[Sequence[Any]]) -> list[Evaluation]:
    """From the rows of metrics.csv. Older slots runs have too few scores of their groups, and get none."""
    by_step = defaultdict[int, dict[str, dict[str, float]]](dict)
    train_loss = {}
    for step, split, group, name, value in metrics:
        if split == "validation" and name in Group._fields:
            by_step[int(step)].setdefault(group, {})[name] = float(value)
        elif (split, group, name) == ("train", "all", "loss"):
            train_loss[int(step)] = float(value)
    found = []
    for step, scores in by_step.items():
        whole = scores.pop("all")
        groups = {name: Group(**own) for name, own in scores.items() if len(own) == len(Group._fields)}
        found.append(Evaluation(step, whole["loss"], whole.get("correct"), train_loss.get(step), groups))
    return found


def steps_between(config: TrainConfig, step: int, per_epoch: int) -> int:
    """Between evaluations. With no known end: 10 up to step 160, then twice as many as the run doubles."""
    if config.eval_every:
        return config.eval_every
    return 10 << max(0, (step // 80).bit_length() - 1) if config.until_finished else per_epoch


def is_perfect(history: Sequence[Evaluation]) -> bool:
    """Whether every answer has been right through the last third of the run."""
    wrong = [each.step for each in history if each.correct != 1]
    right = [each.step for each in history if each.step > max(wrong, default=-1)]
    return bool(right) and history[-1].step >= max(_SHORTEST, 1.5 * right[0])


def _gain(loss: float) -> float:
    return _GAIN * max(1, loss)


def _behind(best: Evaluation, level: Sequence[Evaluation]) -> dict[str, Group]:
    """The groups that the best model has not learned, and that were short of it by more than chance.

    1 / sqrt(rows) is the margin of error of a share: two standard errors, at their widest.
    """
    return {
        name: group
        for name, group in best.groups.items()
        if group.correct < SOLVED
        and any(each.groups[name].correct < SOLVED - 1 / math.sqrt(group.rows) for each in level)
    }


def has_levelled(history: Sequence[Evaluation]) -> bool:
    """A rare group hardly moves the loss of all rows, so one that is behind must level off as well."""
    last = history[-1]
    best = min(history, key=lambda each: each.loss)
    gain = _gain(best.loss)
    level = [each for each in history if each.loss <= best.loss + gain]
    behind = _behind(best, level)
    if behind or (last.correct is not None and max(each.correct or 0 for each in history) < SOLVED):
        wait = _WAIT_UNSOLVED
    elif last.loss > best.loss + _OVERFITTING * gain and (last.train_loss or 0) < best.loss:
        wait = 0
    else:
        wait = _WAIT
    before = [each for each in level if each.step <= last.step - max(wait, last.step / 3)]
    return bool(before) and all(
        any(each.groups[name].loss <= group.loss + _gain(group.loss) for each in before)
        for name, group in behind.items()
    )


def has_finished(history: Sequence[Evaluation]) -> bool:
    return is_perfect(history) or has_levelled(history)


def has_diverged(history: Sequence[Evaluation], untrained: float = 0) -> bool:
    """For a loss that is still a number. Memorising can raise validation loss as far, but not this one.

    `untrained` is the loss of guessing, for a model that did not start from nothing.
    """
    return (history[-1].train_loss or 0) > _BLOWN_UP * max(history[0].loss, untrained)


def ending(history: Sequence[Evaluation], out_of_patience: bool = False) -> Ending:
    """Of a run that has stopped, for whatever reason."""
    last = history[-1]
    if last.correct == 1:
        return "perfect"
    if not (out_of_patience or has_levelled(history)):
        return "cut-short"
    best = min(history, key=lambda each: each.loss)
    is_unsolved = best.correct is not None and best.correct < SOLVED
    if is_unsolved and last.train_loss is not None and _MEMORISED * last.train_loss < best.loss:
        return "memorised"
    return "levelled"
