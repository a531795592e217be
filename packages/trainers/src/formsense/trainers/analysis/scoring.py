"""From sentences to token ids, and from those to each token's log-probability."""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch.nn import functional as F

from ..data.rows import MAX_TOKENS
from ..data.vocabulary import SEPARATOR, SPECIAL_TOKENS
from ..errors import TrainerError
from ..models.stock import context_length
from ..runs.module_files import Trust
from .opening import Opened, Source, opened_model

if TYPE_CHECKING:
    import pandas as pd

_BATCH_LOGITS = 1 << 22
_BATCH_TOKENS = 2048
log = logging.getLogger(__package__)


class Encoded(NamedTuple):
    ids: list[int]
    words: list[int | None]  # each token's word, counted from 0 between spaces; None at a start or end token
    pieces: list[int | None]  # the same by the tokenizer's own words, of which punctuation is one
    given: int = 0  # how many of the first tokens are read and not scored: a source, up to its <sep>


def sentence_ends(opened: Opened) -> tuple[Any, Any]:
    """The tokens that open and close a sentence, or None."""
    tokenizer = opened.tokenizer
    if opened.kind == "slots":
        return None, None
    if opened.kind == "masked" and tokenizer.cls_token_id is not None:
        return tokenizer.cls_token_id, tokenizer.sep_token_id
    start, end = tokenizer.bos_token_id, tokenizer.eos_token_id
    if start is None and end is None and opened.kind == "causal":
        raise TrainerError(
            "The model's tokenizer has no start or end token, so a sentence has no probability."
        )
    return end if start is None else start, end


def encode(
    opened: Opened, sentences: Sequence[str], *, end_token: bool = True, strict: bool = False
) -> list[Encoded]:
    """With `strict`, a word that the model does not know is an error even where it has a token for those."""
    texts = [] if isinstance(sentences, str) else list(sentences)
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise TrainerError("Give a list of sentences, none of them empty.")
    tokenizer, (start, end) = opened.tokenizer, sentence_ends(opened)
    if opened.kind == "causal" and end_token and end is None:
        raise TrainerError("The model's tokenizer has no end token, so a sentence has no probability.")
    before = [] if start is None else [start]
    after = [end] if end is not None and (end_token or opened.kind == "masked") else []
    if opened.run and (plain := _looked_up(opened.run.tokens, texts, before, after)):
        return plain
    _check_words(tokenizer, texts, strict)
    batch, rows, spelt_out = (
        tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True),
        [],
        False,
    )
    if "offset_mapping" not in batch:
        raise TrainerError(f"The tokenizer of {opened.name} cannot say which word a token is from.")
    for index, text in enumerate(texts):
        ids, spans = batch["input_ids"][index], batch["offset_mapping"][index]
        own = slice(int(ids[:1] == [start]), len(ids) - (ids[-1:] == [end]))
        spelt_out |= len(ids[own]) < len(ids)
        word_ends = [word.end() for word in re.finditer(r"\S+", text)]
        words = [
            min(bisect_right(word_ends, first), len(word_ends) - 1) - own.start for first, _ in spans[own]
        ]
        words_of, pieces_of = (
            [*[None] * len(before), *each, *[None] * len(after)]
            for each in (words, batch.word_ids(index)[own])
        )
        rows.append(Encoded([*before, *ids[own], *after], words_of, pieces_of))
    if spelt_out:
        log.warning("Note: some sentences spell out the start or end token, which is not counted twice.")
    return rows


def _looked_up(tokens: list[str], texts: list[str], before: list[int], after: list[int]) -> list[Encoded]:
    """A run's tokens are whole words. Nothing, unless the texts have only those, between single spaces."""
    ids = {token: place for place, token in enumerate(tokens) if token not in SPECIAL_TOKENS}
    rows = []
    for text in texts:
        try:
            own = [ids[word] for word in text.split(" ")]
        except KeyError:
            return []
        words = [*[None] * len(before), *range(len(own)), *[None] * len(after)]
        rows.append(Encoded([*before, *own, *after], words, words))
    return rows


def with_sources_given(opened: Opened, rows: list[Encoded], asked: str) -> list[Encoded]:
    """A model of sources and targets never learned to predict a source, so only its targets are scored."""
    if not opened.labelled:
        return rows
    separator = opened.tokenizer.convert_tokens_to_ids(SEPARATOR)
    for row in rows:
        words = [token for token, word in zip(row.ids, row.words, strict=True) if word is not None]
        if words.count(separator) != 1 or separator in (words[0], words[-1]):
            raise TrainerError(
                f"{asked} need a model of whole sentences, and {opened.name} was trained on sources and "
                f"targets. To score targets alone, write each sentence as SOURCE {SEPARATOR} TARGET."
            )
    return [row._replace(given=row.ids.index(separator) + 1) for row in rows]


def _check_words(tokenizer: Any, texts: list[str], strict: bool) -> None:
    unknown = []
    for word in dict.fromkeys(word for text in texts for word in text.split()):
        try:
            ids = tokenizer.encode(word, add_special_tokens=False)
        except Exception:  # `tokenizers` raises nothing narrower for a vocabulary without <unk>
            ids = None
        marker = tokenizer.unk_token or " "
        spelt_out = int(word == marker) if tokenizer.split_special_tokens else word.count(marker)
        if ids is None or ids.count(tokenizer.unk_token_id) > spelt_out:
            if strict or ids is None:
                raise TrainerError(f"The model does not know {word!r}. Use words from its own corpus.")
            unknown.append(word)
    if unknown:
        log.warning(
            "Note: %d words are read as %s, such as %r.", len(unknown), tokenizer.unk_token, unknown[0]
        )


def check_length(opened: Opened, longest: int) -> None:
    if longest > (limit := context_length(opened.model) or MAX_TOKENS + 2):
        raise TrainerError(
            f"The longest sentence takes {longest} tokens, and {opened.name} reads up to {limit}."
        )


def equal_length_batches(opened: Opened, lengths: np.ndarray, progress: bool = False) -> Iterator[np.ndarray]:
    """Rows of one length need no padding, which not every model has a token for."""
    check_length(opened, lengths.max())
    words = len(opened.run.tokens) if opened.run else opened.model.get_input_embeddings().num_embeddings
    room = min(_BATCH_TOKENS, _BATCH_LOGITS // words)
    batches = []
    for length in np.unique(lengths[lengths > 0]):
        same, size = np.flatnonzero(lengths == length), max(1, room // (length + 1))
        batches += np.split(same, range(size, len(same), size))
    console = Console(stderr=True)
    yield from track(
        batches, "scoring", console=console, transient=True, disable=not (progress and console.is_terminal)
    )


@torch.no_grad()
def log_probabilities(
    opened: Opened, rows: Sequence[Encoded], *, whole_words: bool = False, progress: bool = False
) -> list[np.ndarray]:
    """For each row, a number for each token, which is 0 at those that the model is not asked to predict."""
    found = [np.zeros(len(row.ids)) for row in rows]
    if opened.kind == "masked":
        _fill_masked(opened, rows, found, whole_words, progress)
    else:
        for chosen in equal_length_batches(opened, np.array([len(row.ids) - 1 for row in rows]), progress):
            ids = torch.tensor([rows[i].ids for i in chosen], device=opened.model.device)
            logits = opened.model(input_ids=ids[:, :-1], attention_mask=torch.ones_like(ids[:, 1:])).logits
            losses = F.cross_entropy(logits.flatten(0, 1).float(), ids[:, 1:].flatten(), reduction="none")
            for i, own in zip(chosen, losses.view(len(chosen), -1).cpu().numpy(), strict=True):
                found[i][1:] = -own
                found[i][: rows[i].given] = 0
    if not all(np.isfinite(row).all() for row in found):
        raise TrainerError("The model gives some sentence no finite log-probability.")
    return found


def _fill_masked(
    opened: Opened, rows: Sequence[Encoded], found: list[np.ndarray], whole_words: bool, progress: bool
) -> None:
    """Pseudo-log-likelihood: each token is hidden in turn, and predicted from all the others.

    See Salazar et al. (2020), "Masked Language Model Scoring". `whole_words` hides the rest of the token's
    word too, after Kauf and Ivanova (2023), "A Better Way to Do Masked Language Model Scoring".
    """
    model, mask = opened.model, opened.tokenizer.mask_token_id
    if mask is None:
        raise TrainerError(f"The tokenizer of {opened.name} has no mask token.")
    asked = np.array(
        [(i, j) for i, row in enumerate(rows) for j, word in enumerate(row.words) if word is not None]
    )
    for chosen in equal_length_batches(opened, np.array([len(rows[i].ids) for i, _ in asked]), progress):
        which, places = asked[chosen].T
        ids = np.array([rows[i].ids for i in which])
        each, columns = np.arange(len(ids)), np.arange(ids.shape[1])
        hidden = columns == places[:, None]
        if whole_words:
            words = np.array([rows[i].pieces for i in which], float)
            hidden |= (columns > places[:, None]) & (words == words[each, places, None])
        inputs = torch.from_numpy(np.where(hidden, mask, ids)).to(model.device)
        logits = model(input_ids=inputs, attention_mask=torch.ones_like(inputs)).logits[each, places]
        scores = logits.float().log_softmax(1).cpu().numpy()[each, ids[each, places]]
        for i, place, score in zip(which, places, scores, strict=True):
            found[i][place] = score


def surprisals(
    model: Source,
    sentences: Sequence[str],
    *,
    end_token: bool = True,
    trust_code: Trust = False,
    device: str = "auto",
) -> "pd.DataFrame":
    """A row for each token, with its `surprisal`: how unexpected the model finds it, in bits.

    `sentence`, `position` and `word` count from 0, the last between spaces, so that the pieces of a word can
    be added up. With `end_token`, a causal model's last row is for the sentence's end, and has no word.
    A masked model predicts each token from all the others. A model that was trained on sources and targets
    needs `<sep>` between the two, and has rows for the target alone.

    - `model`: a run folder, a snapshot, or a `transformers` model by folder, by name or loaded.
    - `sentences`: a list of strings.
    - `trust_code`: for a run of someone's own module, True to run the folder's copy of its code, or else
      the module itself, as "mine.py:Net" or a class.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns a data frame.
    """
    import pandas as pd

    with opened_model(model, "causal", "masked", device=device, trust_code=trust_code) as opened:
        rows = with_sources_given(opened, encode(opened, sentences, end_token=end_token), "Surprisals")
        records: list[Any] = []
        for index, (row, scores) in enumerate(zip(rows, log_probabilities(opened, rows), strict=True)):
            tokens = opened.tokenizer.convert_ids_to_tokens(row.ids)
            places = [
                j for j, word in enumerate(row.words) if word is not None or (j and opened.kind == "causal")
            ]
            records += [
                (index, k, row.words[j], tokens[j], -scores[j] / np.log(2))
                for k, j in enumerate(places)
                if j >= row.given
            ]
    table = pd.DataFrame(records, columns=["sentence", "position", "word", "token", "surprisal"])
    return table.astype({"word": "Int64"})
