"""Token ids, and the `tokenizers` tokenizer that a run folder carries."""

from collections.abc import Sequence
from typing import Any

PAD, BOS, EOS = 0, 1, 2
SPECIAL_TOKENS = ("<pad>", "<bos>", "<eos>")
UNKNOWN = "<unk>"


def make_tokenizer(tokens: Sequence[str], *, add_bos: bool) -> Any:
    """A word-level tokenizer. Unless `tokens` has `<unk>`, a word from outside them is an error."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer(models.WordLevel({token: i for i, token in enumerate(tokens)}, unk_token=UNKNOWN))
    # `Whitespace` would also split at punctuation, and so cut up `&2` and `will-eat`.
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if add_bos:
        backend.post_processor = processors.TemplateProcessing(
            single="<bos> $A", special_tokens=[("<bos>", BOS)]
        )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        bos_token="<bos>",
        eos_token="<eos>",
        unk_token=UNKNOWN if UNKNOWN in tokens else None,
        padding_side="left" if add_bos else "right",
        model_input_names=["input_ids", "attention_mask"],
        clean_up_tokenization_spaces=False,
    )
