"""Free decoding of the whole test split, judged by the corpus's own package, and its baseline."""

from collections.abc import Iterator

from formsense.attitude_corpora import score, stats
from formsense.trainers.data.vocabulary import run_tokenizer
from formsense.trainers.runs.folder import open_run

from ...corpora import read_split
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.text import number, spread
from ...results import Results, by_seed
from ..languages import BASELINES, LABELS, by_task, configs, planned_groups

_COLUMNS = {
    "production": ["source", "condition", "allowed_verbs", "matching", "matching_clause"],
    "comprehension": ["source", "condition", "verb", "matching", "label"],
}
_CHUNK = 512


def measure(run: Run) -> Iterator[Measurement]:
    config = run.corpus_settings
    if config.task == "comprehension":
        baseline = stats(run.corpus.parent)[run.corpus.name]["verb_only_baseline"]
        by_verb = {f"verb={verb}": scores for verb, scores in baseline["by_verb"].items()}
        for group, scores in ({"all": baseline} | by_verb).items():
            yield Measurement(None, group, "verb_only_baseline", scores["accuracy"], "test rows")
    rows, opened = read_split(run.corpus, "test", _COLUMNS[config.task]), open_run(run.folder)
    tokenizer, outputs = run_tokenizer(opened.tokens, "slots"), []
    for start in range(0, len(rows), _CHUNK):
        inputs = tokenizer(
            [row["source"] for row in rows[start : start + _CHUNK]], padding=True, return_tensors="pt"
        )
        outputs += opened.model.produce(**inputs.to(opened.model.device))
    scored = score(rows, outputs, config=config)
    for group, tally in {"all": scored, **{f"verb={v}": t for v, t in scored.by_verb.items()}}.items():
        over = f"{tally.rows} test rows"
        yield Measurement(None, group, "test_correct", tally.accuracy, over)
        for kind, count in tally.errors.items():
            yield Measurement(None, group, f"{kind}_errors", count / tally.rows, over)


def blocks(results: Results) -> Iterator[Block]:
    languages = configs(results.plan)
    for task, own in by_task(results).items():
        lines, production = [], task == "production"
        for cell, rows in own.cells.items():
            groups = [(verb, f"verb={verb}") for verb in languages[cell].meanings]
            for verb, group in groups if production else (*groups, ("all verbs", "all")):
                line = [own.names[cell], verb, spread(100 * by_seed(rows, group, "test_correct"))]
                baseline = "lookup_baseline" if production else "verb_only_baseline"
                line.append(number(100 * by_seed(rows, group, baseline).mean()))
                for kind in ("verb", "clause", "both") if production else LABELS:
                    line.append(number(100 * by_seed(rows, group, f"{kind}_errors").mean()))
                lines.append(line)
        means = f"without dropout: means over {own.seeds}, with the range."
        if production:
            text = (
                f"Percentages of the test rows that allow each verb, {means} The baseline is "
                f"{BASELINES[baseline]}."
            )
            columns = ["Condition", "Verb", "Correct", "Baseline", "Wrong verb", "Wrong clause", "Both wrong"]
            yield Block("Test scores and error types", text, columns=columns, rows=lines, folded=True)
        else:
            text = (
                f"Percentages of each verb’s test rows, {means} The baseline answers each verb with its "
                "commonest label in training. The last three columns divide the errors by the answer that "
                "was given."
            )
            columns = [
                "Condition",
                "Verb",
                "Correct",
                "Verb-only baseline",
                *(f"Wrongly “{x}”" for x in LABELS),
            ]
            yield Block(
                "Comprehension test scores beside the baseline",
                text,
                columns=columns,
                rows=lines,
                folded=True,
            )


def metrics(job: Job) -> Iterator[Metric]:
    groups = [group for group in planned_groups(job) if group == "all" or group.startswith("verb=")]
    yield Metric(
        "test_correct",
        "The share of test rows that the best model decodes correctly.",
        groups,
        baselines=BASELINES,
        better="higher",
    )
    production = job.corpus_settings.get("task") != "comprehension"
    for kind in ("verb", "clause", "both", "other") if production else (*LABELS, "other"):
        yield Metric(
            f"{kind}_errors", "The share of test rows with an error of this kind.", groups, better="lower"
        )
    if not production:
        yield Metric(
            "verb_only_baseline",
            "The share of test rows that the verb alone gets right.",
            groups,
            better="higher",
        )


INSTRUMENT = Instrument("scores", 1, measure, blocks=blocks, metrics=metrics)
