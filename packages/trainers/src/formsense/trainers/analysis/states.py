"""A model's vectors for chosen words, layer by layer."""

from collections.abc import Sequence

import numpy as np
import torch

from ..errors import TrainerError
from ..runs.module_files import Trust
from .opening import Opened, Source, opened_model
from .scoring import encode, equal_length_batches


def hidden_states(
    run: Source,
    sentences: Sequence[str],
    places: Sequence[int] | None = None,
    *,
    untrained: bool = False,
    trust_code: Trust = False,
    device: str = "auto",
) -> list[np.ndarray]:
    """A model's vector for one word of each sentence, at the input and after every layer.

    `places` counts words from 0, and by default picks each sentence's last. Of a word in several pieces, the
    last is read. The result has a matrix of sentences x width for each layer, which for a slots model are
    the encoder's. `untrained` reads a run's model as it was before any training.

    - `run`: a run folder, a snapshot, or a `transformers` model by folder, by name or loaded.
    - `sentences`: a list of strings.
    - `trust_code`: for a run of someone's own module, True to run the folder's copy of its code, or else
      the module itself, as "mine.py:Net" or a class.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns a list of those matrices.
    """
    with opened_model(run, untrained=untrained, device=device, trust_code=trust_code) as opened:
        return states_of(opened, sentences, places)


def states_of(opened: Opened, sentences: Sequence[str], places: Sequence[int] | None) -> list[np.ndarray]:
    rows = encode(opened, sentences, end_token=False)
    pieces = [{word: j for j, word in enumerate(row.words) if word is not None} for row in rows]
    words = [max(each, default=0) for each in pieces] if places is None else list(places)
    if len(words) != len(rows) or any(word not in each for word, each in zip(words, pieces, strict=True)):
        raise TrainerError("places needs one index for each sentence, from 0 to its length less one.")
    columns = np.array([each[word] for word, each in zip(words, pieces, strict=True)])
    # To a causal model, nothing after the chosen token matters.
    lengths = columns + 1 if opened.kind == "causal" else np.array([len(row.ids) for row in rows])
    order, parts = [], []
    for chosen in equal_length_batches(opened, lengths):
        ids = torch.tensor([rows[i].ids[: lengths[i]] for i in chosen], device=opened.model.device)
        # Our own models are their own base, and can be told to spare the logits.
        body = opened.model.base_model
        spare = {"logits_to_keep": 1} if body is opened.model and opened.kind == "causal" else {}
        out = body(input_ids=ids, attention_mask=torch.ones_like(ids), output_hidden_states=True, **spare)
        states = out.encoder_hidden_states if opened.kind == "slots" else out.hidden_states
        parts.append(
            [state[np.arange(len(chosen)), columns[chosen]].float().cpu().numpy() for state in states]
        )
        order += chosen.tolist()
    return [np.concatenate(layer)[np.argsort(order)] for layer in zip(*parts, strict=True)]
