"""What formsense is measured against: the original study's method in plain PyTorch, and `Trainer`."""

import math
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from formsense.trainers import TrainConfig
from formsense.trainers.data.rows import Sentences
from formsense.trainers.models import build_model

PADDED_LENGTH = 200


class PlainLM(nn.Module):
    """`nn.TransformerEncoder` or `nn.LSTM`, with logits at every position."""

    def __init__(self, config: TrainConfig, vocabulary: int) -> None:
        super().__init__()
        width, self.lstm = config.embedding, config.architecture == "lstm"
        self.embedding, self.dropout = nn.Embedding(vocabulary, width), nn.Dropout(config.dropout)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        if self.lstm:
            self.body = nn.LSTM(width, config.hidden, config.layers, batch_first=True, dropout=config.dropout)
        else:
            layer = nn.TransformerEncoderLayer(
                width, config.heads, config.hidden, config.dropout, batch_first=True
            )
            self.body = nn.TransformerEncoder(layer, config.layers, enable_nested_tensor=False)
        self.output = nn.Linear(config.hidden if self.lstm else width, vocabulary)
        angles = torch.arange(2048)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
        self.register_buffer("waves", torch.stack((angles.sin(), angles.cos()), -1).flatten(1))

    def forward(self, input_ids: Tensor, labels: Tensor) -> dict[str, Tensor]:
        x, length = self.embedding(input_ids), input_ids.shape[1]
        if self.lstm:
            x = self.dropout(self.body(self.dropout(x))[0])
        else:
            x = self.dropout(x * math.sqrt(x.shape[-1]) + self.waves[:length])
            x = self.body(x, nn.Transformer.generate_square_subsequent_mask(length, x.device), is_causal=True)
        logits = self.output(x)
        return {
            "loss": F.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=0),
            "logits": logits,
        }


def with_ends(data: Sentences, row: int) -> Tensor:
    return torch.tensor([1, *data.ids[data.starts[row] :][: data.lengths[row]].tolist(), 2])


def padded_step(
    config: TrainConfig, vocabulary: int, data: Sentences, device: str
) -> Callable[[np.ndarray], int]:
    """One update on sentences padded, or cut, to 200 tokens. It returns the real tokens that it saw."""
    model = PlainLM(config, vocabulary).to(device)
    adam = torch.optim.Adam(model.parameters(), config.learning_rate)

    def step(rows: np.ndarray) -> int:
        sentences = [with_ends(data, row) for row in rows]
        ids = torch.stack([F.pad(ids, (0, PADDED_LENGTH + 1 - len(ids))) for ids in sentences])
        tokens, ids = int((ids[:, 1:] > 0).sum()), ids.to(device)
        adam.zero_grad()
        model(ids[:, :-1], ids[:, 1:])["loss"].backward()
        nn.utils.clip_grad_value_(model.parameters(), config.clip_value)
        adam.step()
        return tokens

    return step


def trainer_rate(config: TrainConfig, vocabulary: int, data: Sentences, clock: Callable[[], float]) -> float:
    """Tokens a second under `transformers.Trainer`, with dynamic padding and length grouping.

    It sorts 50 batches at a time by length, so the second such group is timed, whole, after the first.
    """
    from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

    tokens: list[int] = []
    times: list[float] = []

    def collate(rows: list[dict[str, Tensor]]) -> dict[str, Tensor]:
        ids = nn.utils.rnn.pad_sequence([row["input_ids"] for row in rows], batch_first=True)
        tokens.append(int((ids[:, 1:] > 0).sum()))
        if config.stock:  # which shifts its labels itself
            return {"input_ids": ids, "attention_mask": ids > 0, "labels": ids.masked_fill(ids == 0, -100)}
        return {"input_ids": ids[:, :-1], "labels": ids[:, 1:]}

    class Stopwatch(TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            times.append(clock())

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=config.batch_size,
            learning_rate=config.learning_rate,
            max_steps=100,
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
            dataloader_pin_memory=torch.cuda.is_available(),
        )
        rows = [{"input_ids": with_ends(data, row)} for row in range(len(data))]
        model = build_model(config, vocabulary) if config.stock else PlainLM(config, vocabulary)
        trainer = Trainer(model, arguments, collate, rows, callbacks=[Stopwatch()])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return sum(tokens[50:100]) / (times[99] - times[49])


@torch.inference_mode()
def sample_recomputing(model: Any, count: int, max_tokens: int) -> int:
    """Sample by running the whole prefix at each step, and return the number of tokens drawn.

    Finished rows are dropped and only the last place gets logits, so the prefix is the only waste.
    """
    ids, drawn = torch.ones(count, 1, dtype=torch.long, device=model.device), 0
    while len(ids) and ids.shape[1] <= max_tokens + 1:
        running = model(ids, logits_to_keep=1).logits[:, -1].softmax(1).cumsum(1)
        tokens = torch.searchsorted(running, torch.rand_like(running[:, :1]) * running[:, -1:])
        drawn += len(ids)
        ids = torch.cat((ids, tokens), dim=1)[tokens[:, 0] != 2]
    return drawn


def decode_recomputing(model: Any, source: Tensor) -> Tensor:
    """Greedy decoding with PyTorch's own layers: the encoder once, and the whole prefix for each slot."""
    memory = model.embed_source(model.embedding(source))
    for layer in model.encoder:
        memory = nn.TransformerEncoderLayer.forward(layer, memory)
    memory = model.encoder_norm(memory)
    chosen = torch.full((len(source), 1), len(model.words), device=source.device)
    for k, head in enumerate(model.heads):
        x = model.embed_output(chosen)
        mask = nn.Transformer.generate_square_subsequent_mask(k + 1, x.device)
        for layer in model.decoder:
            x = nn.TransformerDecoderLayer.forward(layer, x, memory, mask, tgt_is_causal=True)
        chosen = torch.cat((chosen, head(model.decoder_norm(x[:, -1:])).argmax(-1) + model.offsets[k]), dim=1)
    return chosen[:, 1:]
