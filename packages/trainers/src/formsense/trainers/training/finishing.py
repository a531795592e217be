"""When a run is evaluated, and whether it has finished learning. Every recipe is judged by this one rule."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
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


class Evaluation(NamedTuple):
    step: int
    loss: float
    correct: float | None  # where rows have answers
    train_loss: float | None  # since the evaluation before


def evaluations(metrics: Iterable[Sequence[Any]]) -> list[Evaluation]:
    """From the rows of metrics.csv."""
    by_step = defaultdict[int, dict[tuple[str, str], float]](dict)
    for step, split, group, name, value in metrics:
        if group == "all" and split in ("train", "validation"):
            by_step[int(step)][split, name] = float(value)
    return [
        Evaluation(
            step, own["validation", "loss"], own.get(("validation", "correct")), own.get(("train", "loss"))
        )
        for step, own in by_step.items()
    ]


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


def has_levelled(history: Sequence[Evaluation]) -> bool:
    last = history[-1]
    best = min(history, key=lambda each: each.loss)
    gain = _GAIN * max(1, best.loss)
    if last.correct is not None and max(each.correct or 0 for each in history) < SOLVED:
        wait = _WAIT_UNSOLVED
    elif last.loss > best.loss + _OVERFITTING * gain and (last.train_loss or 0) < best.loss:
        wait = 0
    else:
        wait = _WAIT
    since = last.step - max(wait, last.step / 3)
    return any(each.step <= since and each.loss <= best.loss + gain for each in history)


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
