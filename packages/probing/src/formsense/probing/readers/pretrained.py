"""The input embeddings of a `transformers` model."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from ..embeddings import Embeddings
from ..errors import ProbingError, missing_extra

WEIGHTS = ("model.safetensors", "model.safetensors.index.json")


def load_model(name: str) -> Embeddings:
    try:
        import torch  # noqa: F401  (transformers imports without it, and fails later)
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils import logging
    except ImportError:
        raise missing_extra(
            "transformers", f"{name} is not a file of vectors. Reading it as a model"
        ) from None
    _need_safetensors(name)
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # its report on unused output heads does not concern input embeddings
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model, report = AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        weight = model.get_input_embeddings().weight
    except (OSError, ValueError, RuntimeError, AttributeError, ImportError, SafetensorError) as error:
        raise ProbingError(f"Cannot load {name} as a text model: {_first_line(error)}") from None
    finally:
        logging.set_verbosity(verbosity)
    # transformers fills in weights that the checkpoint lacks at random, and makes up an empty tokenizer.
    names = {key for key, value in model.named_parameters(remove_duplicate=False) if value is weight}
    if names and names <= set(report["missing_keys"]):
        raise ProbingError(f"The weights of {name} do not include its input embeddings ({min(names)}).")
    vocabulary = {row: token for token, row in tokenizer.get_vocab().items() if row < len(weight)}
    if set(vocabulary.values()) <= set(tokenizer.all_special_tokens):
        raise ProbingError(f"{name} has no tokenizer files. Save its tokenizer into the same folder.")
    rows = sorted(vocabulary)
    return Embeddings(
        tokens=[vocabulary[row] for row in rows],
        vectors=weight.detach().float().cpu().numpy()[rows],
        tokenize=_Words(tokenizer),
    )


class _Words:
    """Splits a word as it is split inside a sentence: in GPT-2, "and" is Ġand, not the end of "sand"."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer, self.vocabulary = tokenizer, tokenizer.get_vocab()

    def __call__(self, word: str) -> list[str]:
        if word in self.vocabulary and word.startswith(("Ġ", "▁", "##")):  # the user spelt out a piece
            return [word]
        try:  # the word follows itself, since no other is sure to be in the vocabulary
            before, after = (
                self.tokenizer.encode(t, add_special_tokens=False) for t in (word, f"{word} {word}")
            )
        except Exception:  # `tokenizers` raises nothing narrower for a vocabulary without <unk>
            return []
        ids = after[len(before) :]
        if self.tokenizer.unk_token_id in ids and word != self.tokenizer.unk_token:
            return []
        return self.tokenizer.convert_ids_to_tokens(ids)


def _need_safetensors(name: str) -> None:
    """Checked first, because transformers would ask the Hub to convert a model that has only a pickle."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for file in WEIGHTS:
        if Path(name).is_dir():
            if (Path(name) / file).exists():
                return
            continue
        try:
            hf_hub_download(name, file)
            return
        except RemoteEntryNotFoundError:
            continue
        except Exception as error:  # the Hub client lets its HTTP library's errors through
            if file == WEIGHTS[0] and isinstance(error, FileNotFoundError):  # offline, maybe shards
                continue
            raise ProbingError(
                f"{name} is not a file or folder, and no model of that name could be fetched from the "
                f"Hugging Face Hub: {_first_line(error)}"
            ) from None
    raise ProbingError(f"{name} has no model.safetensors. Weights in a pickle (.bin, .pt) are never read.")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
