"""`hatch run bench`: every speed target, each as a ratio or a rate from this one run.

Name parts to run only those: answers, training, gru, learners, precision, loss, runs, demo, decoding,
scaling, corpora, discourse, reading, sets, report. Leave the machine otherwise idle.
"""

import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"  # before torch is imported, here and in the measuring processes

import answers
import corpora
import earlier
import languages
import loky
import precision
import reading
import report
import sets
import training

from formsense import attitude_corpora, logic_corpora
from formsense.studies.running.estimate import ASSUMED_EPOCHS
from formsense.trainers import TrainConfig
from formsense.trainers.devices import cpu_has_bf16

TARGETS = {
    ("medium-transformer", "baseline"): 40,
    ("medium-transformer", "Trainer"): 2,
    ("medium-lstm", "baseline"): 25,
    ("gpt2", "Trainer"): 1.5,
}
BF16_TARGETS = {"medium-transformer": 100, "medium-lstm": 45}  # against the baseline
PAPER_MODELS = ("small-lstm", "medium-lstm", "small-transformer", "medium-transformer")
RUNS_TO_A_GPU = 8


def fresh(function: Any, *arguments: Any) -> Any:
    with loky.ProcessPoolExecutor(1) as process:
        return process.submit(function, *arguments).result()


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    print()
    line(*names)
    print("|---" * len(names) + "|")


def verdict(value: float, target: float | None) -> str:
    return "" if target is None else f"{target}×: {'met' if value >= target else 'MISSED'}"


def bench_training(scratch: Path) -> None:
    peak = fresh(training.matmul_peak)
    print(f"\nFloat32 matrix-multiply peak on {training.DEVICE}: {peak / 1e9:,.0f} GFLOP/s")
    header("Model", "Method", "Tokens/s", "formsense is faster by", "Target", "Peak memory", "Share of peak")
    bf16 = []
    for model in ("medium-transformer", "medium-lstm", "gpt2"):
        methods = ["formsense", "Trainer"] if model == "gpt2" else ["formsense", "Trainer", "baseline"]
        results = {
            method: fresh(training.training_rate, scratch / "logic", model, method) for method in methods
        }
        for method, result in results.items():
            ratio = results["formsense"]["rate"] / result["rate"]
            target = TARGETS.get((model, method)) if training.DEVICE == "cpu" else None
            memory, share = f"{result['gigabytes']:.2f} GB", f"{result['operations'] / peak:.1%}"
            line(
                model,
                method,
                f"{result['rate']:,.0f}",
                f"{ratio:.1f}×",
                verdict(ratio, target),
                memory,
                share,
            )
        if model in BF16_TARGETS and training.DEVICE == "cpu" and cpu_has_bf16():
            bf16.append((model, fresh(training.training_rate, scratch / "logic", model, "cpu_bf16"), results))
    if training.DEVICE == "cuda":
        return project_paper(scratch)
    header("With cpu_bf16", "Tokens/s", "Against float32", "Against the baseline", "Target", "Peak memory")
    for model, own, others in bf16:
        ratios = [own["rate"] / others[method]["rate"] for method in ("formsense", "baseline")]
        figures = f"{own['rate']:,.0f}", f"{ratios[0]:.2f}×", f"{ratios[1]:.1f}×"
        line(model, *figures, verdict(ratios[1], BF16_TARGETS[model]), f"{own['gigabytes']:.2f} GB")
    if not bf16:
        print("\nNot measured: this CPU has no bfloat16 instructions.")
    print("\nNo GPU here, so the projection for the paper's 80 runs is left out.")


def bench_precision(scratch: Path) -> None:
    if not cpu_has_bf16():
        print("\nThis CPU has no bfloat16 instructions, so their rounding is imitated.")
    header("Model", "Seed", "Loss in float32", "With cpu_bf16", "Change", "Within 0.5%", "Peak memory")
    cases = [(model, seed) for model in BF16_TARGETS for seed in precision.SEEDS]
    with ThreadPoolExecutor(2) as threads:  # nothing is timed here
        results = threads.map(lambda case: fresh(precision.losses, scratch / "logic", *case), cases)
        for case, (plain, ours, gigabytes) in zip(cases, results, strict=True):
            change = ours / plain - 1
            met = "met" if abs(change) <= 0.005 else "MISSED"
            line(*case, f"{plain:.4f}", f"{ours:.4f}", f"{change:+.3%}", met, f"{gigabytes:.2f} GB")


def bench_loss(scratch: Path) -> None:
    header("Width", "Output layer and loss", "Tokens/s", "Ours is faster by")
    for width in (32, 64):
        for name, rate in (rates := fresh(training.loss_rates, width)).items():
            line(width, name, f"{rate:,.0f}", f"{rates['ours'] / rate:.1f}×")


def against_earlier(name: str, then: float, now: float, target: float) -> None:
    line(name, f"{then:.1f}", f"{now:.1f}", f"{then / now:.2f}×", verdict(then / now, target))


def bench_runs(scratch: Path) -> None:
    code = earlier.check_out(scratch / "earlier")
    study = earlier.readme_study(scratch / "study")
    header("From command to report", f"Seconds at {earlier.COMMIT}", "Seconds now", "Faster by", "Target")
    rounds = [[earlier.study_seconds(each, study) for each in (code, earlier.ROOT)] for _ in range(5)]
    against_earlier("Its README's study", *map(median, zip(*rounds, strict=True)), 2)


def bench_demo(scratch: Path) -> None:
    header("From command to report", f"Seconds at {earlier.COMMIT}", "Seconds now", "Faster by", "Target")
    codes = earlier.check_out(scratch / "earlier demo"), earlier.ROOT
    seconds = (earlier.study_seconds(code, "logic", "attitude", "--preset", "quick") for code in codes)
    against_earlier("The demo's 20 runs", *seconds, 2)


def _one_answer(scratch: Path, name: str, seed: int) -> dict[str, Any]:
    task = languages.TASKS[name]
    corpus = scratch / f"{name} {seed}"
    most_loss = languages.write(task, corpus, seed)
    auto = TrainConfig(model=task.model, seed=seed)
    tuned = TrainConfig(model=task.model, seed=seed, recipe="tuned", decay_fraction=0)
    methods = {
        "auto": (answers.ours, auto),
        "tuned": (answers.ours, tuned),
        "script": (answers.plain_script, auto),
        "Trainer": (answers.with_trainer, auto),
        "whole": (answers.whole_run, auto),
    }
    return {key: fresh(method, corpus, config, most_loss) for key, (method, config) in methods.items()}


def bench_answers(scratch: Path) -> None:
    """A method that runs out of time counts as if it had got there then, which understates a ratio."""
    rivals = ("tuned", "script", "Trainer")
    header("Task", "Seconds for auto", *(f"Against {each}" for each in rivals), "Its whole run", "Target met")
    ratios = []
    with ThreadPoolExecutor(2) as threads:
        started = {
            name: [threads.submit(_one_answer, scratch, name, seed) for seed in range(3)]
            for name in languages.TASKS
        }
        for name, futures in started.items():
            seeds = [each.result() for each in futures]
            seconds = {key: [seed[key] for seed in seeds] for key in ("auto", *rivals)}
            own = {key: geometric_mean(seconds[key]) / geometric_mean(seconds["auto"]) for key in rivals}
            ratios.append(own)
            late = {key: "> " * (max(seconds[key]) >= answers.MOST_SECONDS) for key in seconds}
            whole = [seed["whole"] for seed in seeds]
            line(
                name,
                late["auto"] + ", ".join(f"{each:.1f}" for each in seconds["auto"]),
                *(f"{late[key]}{own[key]:.1f}×" for key in rivals),
                ", ".join(f"{each['steps']:,} steps in {each['seconds']:.0f} s" for each in whole),
                f"{sum(each['met'] and each['finished'] for each in whole)} of {len(whole)}",
            )
    header("Geometric mean", "Against tuned", "Target", "Against each task's quicker peer", "Target")
    kept_back = [
        own for own, task in zip(ratios, languages.TASKS.values(), strict=True) if not task.chosen_on
    ]
    for label, some in (("All tasks", ratios), ("Those that no setting was chosen on", kept_back)):
        tuned = geometric_mean(own["tuned"] for own in some)
        peer = geometric_mean(min(own["script"], own["Trainer"]) for own in some)
        line(label, f"{tuned:.1f}×", verdict(tuned, 3), f"{peer:.1f}×", verdict(peer, 5))


def bench_sets(scratch: Path) -> None:
    without, with_sets = sets.studies(scratch / "sets")
    seconds = [
        earlier.study_seconds(earlier.ROOT, each, keep=each.with_suffix("")) for each in (without, with_sets)
    ]
    header("Seconds for one run", "With ten sets", "Added", "At most 25%")
    added = seconds[1] / seconds[0] - 1
    line(*(f"{each:.1f}" for each in seconds), f"{added:.0%}", "met" if added <= 0.25 else "MISSED")
    count, loading, peak = fresh(
        sets.load, sets.enlarged(with_sets.with_suffix(""), scratch / "items", 10**6)
    )
    header("Items", "Seconds to load", "Peak memory", "5 s and 1 GB")
    line(
        f"{count:,}",
        f"{loading:.1f}",
        f"{peak / 1e9:.2f} GB",
        "met" if loading < 5 and peak < 1e9 else "MISSED",
    )


def bench_gru(scratch: Path) -> None:
    header("Rows", "Batch", "A GRU's step, as a share of an LSTM's", "At most 1.3×")
    languages.write(languages.TASKS["parity"], scratch / "bits", 0)
    for name, corpus in (("parity", scratch / "bits"), ("syntactic", scratch / "logic")):
        for size in (32, 128):
            ratio = fresh(training.gru_against_lstm, corpus, size)
            line(name, size, f"{ratio:.2f}×", "met" if ratio <= 1.3 else "MISSED")


def project_paper(scratch: Path) -> None:
    """GPU-hours for 20 runs of each model, from the rate and compiling time of runs that share the device."""
    together, hours = min(RUNS_TO_A_GPU, loky.cpu_count()), 0.0
    tokens = sum(s.sentences * (s.tokens + 1) for s in logic_corpora.stats(scratch / "logic").values())
    header("Model", f"Tokens/s, {together} runs at once", f"Hours for 20 runs of {ASSUMED_EPOCHS} epochs")
    for model in PAPER_MODELS:
        with loky.ProcessPoolExecutor(together) as processes:
            arguments = training.training_rate, scratch / "logic", model, "formsense", together
            runs = [run.result() for run in [processes.submit(*arguments) for _ in range(together)]]
        rate, start_up = sum(run["rate"] for run in runs), max(run["start_up"] for run in runs)
        hours += (own := (5 * ASSUMED_EPOCHS * tokens / rate + 20 * start_up / together) / 3600)
        line(model, f"{rate:,.0f}", f"{own:.2f}")
    line("all 80 runs", "", f"{hours:.2f}; target 1: {'met' if hours <= 1 else 'MISSED'}")


def bench_decoding(scratch: Path) -> None:
    attitude_corpora.build(
        scratch / "attitude", "equal_balanced", attitude_corpora.AttitudeConfig(size=50_000)
    )
    header("Decoding", "With a cache", "Recomputing", "Faster by", "Target")
    cases = [
        *(
            (f"Sampling, {m}, tokens/s", training.sampling_rates, scratch / "logic", scratch / m, m)
            for m in PAPER_MODELS[1::2]
        ),
        (
            "Attitudes, small-slots, rows/s",
            training.decoding_rates,
            scratch / "attitude",
            "small-slots",
            4096,
        ),
        ("Attitudes, large-slots, rows/s", training.decoding_rates, scratch / "attitude", "large-slots", 256),
    ]
    for name, *call in cases:
        ours, plain = fresh(*call)
        line(name, f"{ours:,.0f}", f"{plain:,.0f}", f"{ours / plain:.1f}×", verdict(ours / plain, 3))


def bench_scaling(scratch: Path) -> None:
    header(
        "Training on", "Seconds for a run of 40 updates", "Relative", "Peak memory", "At most 10×, under 2 GB"
    )
    cases, base = (
        {"paper size": {}, "1M sentences": {"train_size": 10**6}, "50k symbols": {"symbols": 50_000}},
        0.0,
    )
    for name, settings in cases.items():
        logic_corpora.build(scratch / name, "syntactic", logic_corpora.LogicConfig(**settings), workers=2)
        result = fresh(training.whole_run, scratch / name, scratch / f"run on {name}")
        base = base or result["seconds"]
        met = "met" if result["seconds"] <= 10 * base and result["gigabytes"] < 2 else "MISSED"
        line(
            name,
            f"{result['seconds']:.1f}",
            f"{result['seconds'] / base:.1f}×",
            f"{result['gigabytes']:.2f} GB",
            met,
        )


def bench_corpora(scratch: Path) -> None:
    header("Corpus", "Case", "Sentences/s", "Relative", "Peak memory", "Target")
    for row in corpora.measure():
        figures = (
            f"{row['sentences_per_second']:,.0f}",
            f"{row['ratio']:.2f}×",
            f"{row['peak_mb'] / 1000:.2f} GB",
        )
        line(row["constraint"], row["case"], *figures, "met" if row["met"] else "MISSED")


def bench_discourse(scratch: Path) -> None:
    header("Corpus", "Tokens/s", "Target")
    for name in ("truthful", "informative", "control", "evaluation"):
        start = time.perf_counter()
        tables = list(logic_corpora.Discourse(name).rows("train"))
        seconds = time.perf_counter() - start
        rate = sum(text.count(" ") + 1 for table in tables for text in table[0].to_pylist()) / seconds
        line(name, f"{rate:,.0f}", f"200,000: {'met' if rate >= 200_000 else 'MISSED'}")


def bench_reading(scratch: Path) -> None:
    header("Layout", "Size", "Seconds", "Relative", "Peak memory", "Target")
    base = 0.0
    for layout in reading.LAYOUTS:
        size = reading.write(scratch / "rows", layout)
        seconds, peak = fresh(reading.read, scratch / "rows", layout)
        shutil.rmtree(scratch / "rows")
        base = base or seconds
        met = "met" if seconds < 30 and peak < 1.5e9 else "MISSED"
        figures = f"{size / 1e6:.0f} MB", f"{seconds:.1f}", f"{seconds / base:.2f}×", f"{peak / 1e9:.2f} GB"
        line(layout, *figures, f"30 s and 1.5 GB: {met}")


def bench_report(scratch: Path) -> None:
    report.measure_once(scratch / "study")
    header("Conditions", "Seconds to write the report", "Relative", "Target")
    base = 0.0
    for rates, target in ((1, None), (12, 10), (60, 60)):
        seconds = fresh(report.seconds, scratch / "study", scratch / f"sweep {rates}", rates)
        base = base or seconds
        met = f"{target} s: {'met' if seconds <= target else 'MISSED'}" if target else ""
        line(4 * rates, f"{seconds:.1f}", f"{seconds / base:.1f}×", met)


def bench_learners(scratch: Path) -> None:
    header("Variant", "Rows", "Batch", "Its step, as a share of the plain model's", "At most 1.3×")
    languages.write(languages.TASKS["parity"], scratch / "parity", 0)
    for name, corpus in (("parity", scratch / "parity"), ("syntactic", scratch / "logic")):
        for size in (32, 128):
            for variant, ratio in fresh(training.variants_against_plain, corpus, size).items():
                line(variant, name, size, f"{ratio:.2f}×", "met" if ratio <= 1.3 else "MISSED")


PARTS = {
    "answers": bench_answers,
    "training": bench_training,
    "gru": bench_gru,
    "learners": bench_learners,
    "sets": bench_sets,
    "precision": bench_precision,
    "loss": bench_loss,
    "runs": bench_runs,
    "demo": bench_demo,
    "decoding": bench_decoding,
    "scaling": bench_scaling,
    "corpora": bench_corpora,
    "discourse": bench_discourse,
    "reading": bench_reading,
    "report": bench_report,
}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(PARTS):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        logic_corpora.build(Path(folder, "logic"), workers=2)
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(folder))
