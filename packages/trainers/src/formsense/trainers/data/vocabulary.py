"""Token ids, and the `tokenizers` tokenizer that a run folder carries."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

PAD, BOS, EOS = 0, 1, 2
SPECIAL_TOKENS = ("<pad>", "<bos>", "<eos>")
UNKNOWN = "<unk>"
SEPARATOR = "<sep>"  # between the source and the target of a labelled row
MASK = "<mask>"  # the last token of a masked model


def are_composed(tokens: Iterable[str]) -> bool:
    """Whether all are in Unicode's composed form, so that text can be brought to it and still match them."""
    return all(unicodedata.is_normalized("NFC", token) for token in tokens)


def run_tokenizer(tokens: Sequence[str], objective: str = "language-model", *, stock: bool = False) -> Any:
    """A word-level tokenizer. Unless `tokens` has `<unk>`, a word from outside them is an error."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer(models.WordLevel({token: i for i, token in enumerate(tokens)}, unk_token=UNKNOWN))
    # So that an accented letter is read alike however it was typed. A token in another form would be lost.
    if are_composed(tokens):
        backend.normalizer = normalizers.NFC()
    # `Whitespace` would also split at punctuation, and so cut up `&2` and `will-eat`.
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if objective != "slots":
        backend.post_processor = processors.TemplateProcessing(
            single="<bos> $A <eos>" if objective == "masked" else "<bos> $A",
            special_tokens=[("<bos>", BOS), ("<eos>", EOS)][: 2 if objective == "masked" else 1],
        )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        bos_token="<bos>",
        eos_token="<eos>",
        unk_token=UNKNOWN if UNKNOWN in tokens else None,
        mask_token=MASK if objective == "masked" else None,
        # A stock model may count positions from the first column, whatever the attention mask says.
        padding_side="left" if objective == "language-model" and not stock else "right",
        split_special_tokens=True,  # or `<unk>` would be cut out of the word `<unk>s`
        model_input_names=["input_ids", "attention_mask"],
        clean_up_tokenization_spaces=False,
    )
