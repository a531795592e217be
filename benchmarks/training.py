"""Training and decoding rates. Each function gets a fresh process, so its peak memory is its own."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import baselines
import corpora
import numpy as np
import torch
from torch.nn import functional as F

from formsense.trainers import TrainConfig, train_model
from formsense.trainers.data.batching import epoch_batches
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.devices import choose_device
from formsense.trainers.files import locked
from formsense.trainers.kernels.output_loss import summed_cross_entropy
from formsense.trainers.learners import as_learner
from formsense.trainers.models import build_model
from formsense.trainers.runs.folder import open_run
from formsense.trainers.training.loop import start_accelerator
from formsense.trainers.training.update import Updater

DEVICE = choose_device()


def clock() -> float:
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def best_rate(work: Callable[[], float], repeats: int = 5) -> float:
    """The most units a second over some repeats, where `work` returns the units that it did."""
    rates = []
    for _ in range(repeats):
        start = clock()
        rates.append(work() / (clock() - start))
    return max(rates)


def matmul_peak() -> float:
    """Floating-point operations a second in a large float32 product."""
    size = 8192 if DEVICE == "cuda" else 1024
    matrix = torch.randn(size, size, device=DEVICE)
    return best_rate(lambda: 2 * size * (matrix @ matrix).numel(), 30)


def useful_operations(model: Any, lengths: np.ndarray) -> float:
    """Matrix-product operations for a real token, forward and backward."""
    tables = {name for name, module in model.named_modules() if isinstance(module, torch.nn.Embedding)}
    named = model.named_parameters(remove_duplicate=False)
    weights = sum(p.numel() for name, p in named if p.ndim == 2 and name.rpartition(".")[0] not in tables)
    if not hasattr(model.config, "num_attention_heads"):
        return 6 * weights
    seen = ((lengths + 1) * (lengths + 2) / 2).sum() / (lengths + 1).sum()
    return 6 * (weights + 2 * seen * model.config.hidden_size * model.config.num_hidden_layers)


def training_rate(corpus: Path, name: str, method: str, together: int = 1) -> dict[str, float]:
    """Real tokens a second: forward, backward and update, under the paper's recipe and dropout.

    With `together`, that many processes warm up and then start the timed part at once.
    """
    config = TrainConfig(model=name, recipe="paper", cpu_bf16=method == "cpu_bf16")
    loaded = load_corpus(corpus, "syntactic")
    data, vocabulary = loaded.splits["train"], len(loaded.tokens)
    model, start_up = build_model(config, vocabulary), 0.0
    if method == "Trainer":
        rate = baselines.trainer_rate(config, vocabulary, data, clock)
    else:
        batches = epoch_batches(data.lengths, config.batch_size, config.batching, 0, 0)[:-1]
        if method == "baseline":
            step = baselines.padded_step(config, vocabulary, data, DEVICE)
        else:
            update = Updater(model, data, config, start_accelerator())

            def step(rows: np.ndarray) -> int:
                update(rows, 0, config.learning_rate)
                return update.task.units(data, rows)

        if DEVICE == "cuda":
            warm, timed = batches, batches  # every shape is compiled before the clock starts
        else:
            warm, timed = (
                (batches[:1], batches[1:5]) if method == "baseline" else (batches[:20], batches[20:220])
            )
        began = clock()
        warmed = sum(map(step, warm))
        warming = clock() - began
        if together > 1:
            _meet(corpus / f"meeting-{name}", together)
        rate = best_rate(lambda: sum(map(step, timed)), 1)
        start_up = max(0, warming - warmed / rate)  # which is mostly compiling
    return {
        "rate": rate,
        "start_up": start_up,
        "gigabytes": corpora.peak_bytes() / 1e9,
        "operations": rate * useful_operations(model, data.lengths),
    }


def gru_against_lstm(corpus: Path, size: int) -> float:
    """The time of a GRU's steps over an LSTM's. They take turns, on the same batches."""
    loaded = load_corpus(corpus, "syntactic" if (corpus / "syntactic").exists() else None)
    data = loaded.splits["train"]
    configs = [TrainConfig(model=name, batch_size=size) for name in ("medium-gru", "medium-lstm")]
    updates = [
        Updater(build_model(each, len(loaded.tokens)), data, each, start_accelerator()) for each in configs
    ]
    seconds = np.zeros((70, 2))
    for step, rows in enumerate(epoch_batches(data.lengths, size, "random", 0, 0)[: len(seconds)]):
        for place, update in enumerate(updates):
            start = clock()
            update(rows, step, 1e-3)
            seconds[step, place] = clock() - start
    gru, lstm = seconds[20:].sum(0)
    return gru / lstm


class PlainLstm(torch.nn.Module):
    """`medium-lstm`, as a user would write it."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(vocab_size, 32)
        self.lstm = torch.nn.LSTM(32, 64, num_layers=2, batch_first=True)
        self.output = torch.nn.Linear(64, vocab_size)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.output(self.lstm(self.embedding(ids))[0])


# Each variant's settings, and its nearest plain model.
VARIANTS: dict[str, tuple[dict[str, Any], str]] = {
    **{
        f"positions = {kind}": ({"positions": kind}, "medium-transformer")
        for kind in ("learned", "offset", "rotary", "none")
    },
    "convolution = 4": ({"convolution": 4}, "medium-transformer"),
    "rotary and convolution": ({"positions": "rotary", "convolution": 4}, "medium-transformer"),
    "small-rnn": ({"model": "small-rnn"}, "small-lstm"),
    "medium-rnn": ({"model": "medium-rnn"}, "medium-lstm"),
    "a user's LSTM": ({"model": PlainLstm}, "medium-lstm"),
}


def variants_against_plain(corpus: Path, size: int) -> dict[str, float]:
    """The CPU time of each variant's steps over its plain model's. All take turns, on the same batches."""
    loaded = load_corpus(corpus, "syntactic" if (corpus / "syntactic").exists() else None)
    data = loaded.splits["train"]
    settings = {name: own for name, (own, _) in VARIANTS.items()}
    settings |= {plain: {"model": plain} for _, plain in VARIANTS.values()}
    updates = {}
    for name, own in settings.items():
        config = TrainConfig(**own, batch_size=size)
        model = build_model(config, len(loaded.tokens), longest=loaded.longest)
        updates[name] = Updater(model, data, config, start_accelerator())
    timer = clock if DEVICE == "cuda" else time.process_time
    seconds = dict.fromkeys(updates, 0.0)
    for step, rows in enumerate(epoch_batches(data.lengths, size, "random", 0, 0)[:70]):
        for name, update in updates.items():
            start = timer()
            update(rows, step, 1e-3)
            seconds[name] += timer() - start if step >= 20 else 0
    return {name: seconds[name] / seconds[plain] for name, (_, plain) in VARIANTS.items()}


def loss_rates(width: int, tokens: int = 2700, words: int = 5023) -> dict[str, float]:
    """Tokens a second through the output layer and its loss and back, for one batch of the paper's size."""
    output, x = torch.nn.Linear(width, words), torch.randn(tokens, width, requires_grad=True)
    targets = torch.randint(words, (tokens,))

    def torchs(**options: Any) -> Callable[[], torch.Tensor]:
        chunked = torch.nn.LinearCrossEntropyOptions(**options)
        return lambda: F.linear_cross_entropy(
            x, output.weight, targets, linear_bias=output.bias, reduction="sum", options=chunked
        )

    def rate(loss: Callable[[], torch.Tensor]) -> float:
        return best_rate(lambda: len(torch.autograd.grad(loss(), [x, *output.parameters()])[0]), 10)

    return {
        "ours": rate(lambda: summed_cross_entropy(x, output, targets)),
        "linear_cross_entropy": rate(torchs()),
        "the same, at the best of four chunk sizes": max(
            rate(torchs(batch_chunk_size=size, chunking_method=None)) for size in (32, 64, 128, 512)
        ),
        "cross_entropy": rate(lambda: F.cross_entropy(output(x), targets, reduction="sum")),
    }


def _meet(folder: Path, count: int) -> None:
    with locked(folder):
        (folder / f"{len(list(folder.glob('*.here')))}.here").touch()
    deadline = time.monotonic() + 1200
    while len(list(folder.glob("*.here"))) < count:
        if time.monotonic() > deadline:
            raise TimeoutError("Another benchmark process never got ready.")
        time.sleep(0.01)


def whole_run(corpus: Path, out: Path) -> dict[str, float]:
    """Time and memory of `train_model` from reading the corpus to the saved run, over 40 updates."""
    start = clock()
    train_model(corpus, out, TrainConfig(recipe="paper", max_steps=40), subset="syntactic")
    return {"seconds": clock() - start, "gigabytes": corpora.peak_bytes() / 1e9}


def sampling_rates(corpus: Path, out: Path, name: str) -> tuple[float, float]:
    """Tokens a second with our cache and without, from a model trained until its sentences end."""
    train_model(
        corpus,
        out,
        TrainConfig(model=name, recipe="tuned", max_steps=400, learning_rate=0.01),
        subset="syntactic",
    )
    model = open_run(out).model

    @torch.inference_mode()
    def cached() -> int:
        return sum(
            len(ids) + 1
            for ids in as_learner(model).sample(1000, 500, torch.Generator(DEVICE).manual_seed(0), (1, 2))
        )

    torch.manual_seed(0)
    return best_rate(cached), best_rate(lambda: baselines.sample_recomputing(model, 1000, 500))


@torch.inference_mode()
def decoding_rates(corpus: Path, name: str, rows: int) -> tuple[float, float]:
    """Attitude rows a second with our cache and without. Decoding costs the same whatever the weights."""
    loaded = load_corpus(corpus)
    model = build_model(TrainConfig(model=name), len(loaded.tokens), loaded.slots).to(DEVICE).eval()
    chunks = torch.from_numpy(loaded.splits["test"].source.padded(np.arange(rows))).to(DEVICE).split(512)
    return (
        best_rate(lambda: sum(len(model.greedy(model.encode(chunk))) for chunk in chunks)),
        best_rate(lambda: sum(len(baselines.decode_recomputing(model, chunk)) for chunk in chunks)),
    )
