"""How far the model has come, from a learner that is blind to context to the ideal one."""

from collections.abc import Iterator
from typing import Any

from formsense.logic_corpora import Discourse
from formsense.probing import plot_curves
from formsense.trainers.files import read_json

from ...corpora import once, read_split
from ...instrument import Block, Instrument, Measurement, Metric, Run, validation_curves
from ...plan import Job
from ...report.panels import GREY, cell_panels, plots
from ...report.text import each_cell, mean_of, sentences, spread
from ...results import Results, by_seed
from ..design import CONTROL, EVALUATION

_SPLITS = ("validation", "test")


def _bounds(run: Run) -> dict[str, dict[str, float]]:
    discourse, found = Discourse(run.corpus.name, run.corpus_settings), {}
    learners = {"loss_ideal": discourse.log_probability, "loss_blind": discourse.blind_log_probability}
    for split in _SPLITS:
        texts = [row["text"] for row in read_split(run.corpus, split, ["text"])]
        tokens = sum(len(text.split()) + 1 for text in texts)
        found[split] = {name: -sum(map(score, texts)) / tokens for name, score in learners.items()}
    return found


def measure(run: Run) -> Iterator[Measurement]:
    yield from validation_curves(run, ("loss", "correct"), "validation rows")
    done = read_json(run.folder / "done.json")
    for split in _SPLITS:
        found = {name: done[split][name] for name in ("loss", "correct") if name in done[split]}
        if run.corpus.name != EVALUATION:
            found |= once(run.corpus, "losses", lambda: _bounds(run))[split]
        if run.corpus.name not in (EVALUATION, CONTROL):
            found["progress"] = (found["loss_blind"] - found["loss"]) / (
                found["loss_blind"] - found["loss_ideal"]
            )
        for metric, value in found.items():
            yield Measurement(None, split, metric, value, f"{split} rows")


def _draw(ax: Any, rows: Any) -> None:
    curve = rows[rows["step"].notna()]
    plot_curves(curve, ax=ax, run="seed", ylabel="Loss", band="range", legend=False)
    if len(bounds := rows[rows["step"].isna()].groupby("metric")["value"].mean()):
        for name, dash in (("blind", "--"), ("ideal", ":")):
            ax.axhline(bounds[f"loss_{name}"], color=GREY, ls=dash, lw=1, label=f"{name} learner")
        top = max(curve[curve["step"] == curve["step"].max()]["value"].max(), bounds["loss_blind"])
        ax.set_ylim(bounds["loss_ideal"] - 0.005, top + 0.04)
        ax.legend(handles=ax.lines[-2:])


def blocks(results: Results) -> Iterator[Block]:
    rows, lines = results.measurements, []
    for cell, loss in each_cell(results, "test", "loss").items():
        own = results.cells[cell]
        bounds = (mean_of(own, "test", f"loss_{name}", ".4f") for name in ("blind", "ideal"))
        shares = (spread(100 * by_seed(own, "test", name), ".0f") for name in ("progress", "correct"))
        lines.append([results.names[cell], spread(loss, ".4f"), *bounds, *shares])
    drawn = ((rows["metric"] == "loss") & (rows["step"] > 0)) | (
        rows["metric"].str.match("loss_") & (rows["group"] == "validation")
    )
    panels, note = cell_panels(results, rows[drawn])
    text = sentences(
        "The ideal learner knows the speaker, so no model can expect a lower loss. The blind learner knows "
        "the grammar, but forgets each sentence at once. The gap between them is all that the earlier "
        "sentences can tell, and “% of the way” is how much of it the model has closed. It is negative while "
        "the model’s grammar is still poor. The figures have the validation loss, and the table has the test "
        f"loss, with means and ranges over {results.seeds}.",
        note,
    )
    columns = "Condition", "Model", "Blind learner", "Ideal learner", "% of the way", "% correct"
    yield Block("Distance from the ideal learner", text, plots(panels, _draw, sharey=False), columns, lines)


def metrics(job: Job) -> Iterator[Metric]:
    own = {"loss": "The model’s mean surprise at a token, in nats."}
    if job.corpus == EVALUATION:
        own["correct"] = "The share of rows whose truth value the model gives rightly."
    for name, meaning in own.items():
        final = Metric(name, meaning, _SPLITS, better="lower" if name == "loss" else "higher")
        yield from (final._replace(groups=["all"], curve=True), final)
    if job.corpus != EVALUATION:
        yield Metric("loss_ideal", "The ideal learner’s loss.", _SPLITS, better="lower")
        yield Metric(
            "loss_blind", "The loss of a learner that forgets each sentence at once.", _SPLITS, better="lower"
        )
    if job.corpus not in (EVALUATION, CONTROL):
        yield Metric(
            "progress",
            "The share of the way from the blind learner’s loss to the ideal one’s.",
            _SPLITS,
            better="higher",
        )


INSTRUMENT = Instrument("loss", 1, measure, blocks=blocks, metrics=metrics)
