"""Uploads a finished run to the Hugging Face Hub, with its model card."""

import json
from pathlib import Path
from typing import Any

from ..errors import TrainerError
from ..hub import REPOSITORY, plain_errors
from .folder import RUN_FILES, damaged_file, read_finished

_PAPERS = {
    "language-model": 'Traylor, Feiman and Pavlick (2021), "AND does not mean OR: Using Formal Languages to '
    "Study Language Models' Representations\"",
    "slots": '"Transformers Learning Contrafactives: Investigation of a Negative Language Universal" '
    "(anonymous)",
}


def publish_run(run: str | Path, repository: str, *, private: bool = False) -> str:
    """Upload a finished run and its model card in one commit, and return the commit's URL."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    folder = Path(run)
    record, done = read_finished(folder)
    if damaged := damaged_file(folder):
        raise TrainerError(f"{damaged} is missing or damaged. Run the command that trained it again.")
    check_can_publish(repository)
    files: dict[str, Any] = {name: folder / name for name in RUN_FILES if (folder / name).exists()}
    files["README.md"] = _card(repository, record, done).encode()
    api = HfApi()
    with plain_errors(repository):
        api.create_repo(repository, private=private or None, exist_ok=True)
        info = api.model_info(repository)
        if private and not info.private:
            raise TrainerError(f"{repository} exists and is public. Make it private on the Hub first.")
        stale = {file.rfilename for file in info.siblings or []} & set(RUN_FILES) - set(files)
        operations: list[Any] = [CommitOperationAdd(name, content) for name, content in files.items()]
        operations += [CommitOperationDelete(name) for name in sorted(stale)]
        return api.create_commit(
            repository, operations, commit_message=f"Publish run {record['id']}"
        ).commit_url


def check_can_publish(repository: str) -> None:
    from huggingface_hub import get_token

    if not REPOSITORY.fullmatch(repository):
        raise TrainerError(f"{repository!r} is not a Hub name. Write it as USER/REPO.")
    if not get_token():
        raise TrainerError("Publishing needs a Hub token. Run `hf auth login`, or set HF_TOKEN.")


def _card(repository: str, record: dict[str, Any], done: dict[str, Any]) -> str:
    corpus, settings = record["corpus"], record["settings"]
    causal = corpus["task"] == "language-model"
    metadata = ["license: apache-2.0", "library_name: transformers", "tags: [formsense]"]
    if causal:
        metadata.append("pipeline_tag: text-generation")
    if corpus["revision"]:
        metadata.append(f"datasets: [{json.dumps(corpus['source'])}]")
    auto = "AutoModelForCausalLM" if causal else "AutoModel"
    scores = [
        f"| {split} | {name} | {value:.6g} |"
        for split in ("validation", "test")
        for name, value in done.get(split, {}).items()
    ]
    # As JSON in a fence, a user's text cannot start a line, and so cannot end the fence or become markup.
    about = {"corpus": {key: corpus[key] for key in ("subset", "revision", "hash")}, "settings": settings}
    lines = [
        *("---", *metadata, "---"),
        f"# {settings['model']}, trained with formsense\n",
        f"A research model of {done['parameters']:,} parameters, after {_PAPERS[corpus['task']]}. "
        f"These are the weights of step {done['best_step']:,} of {done['steps']:,}, where validation loss "
        "was lowest. Loading them needs the `formsense-trainers` package.\n",
        f"```python\nimport formsense.trainers\nfrom transformers import {auto}, AutoTokenizer\n",
        f"model = {auto}.from_pretrained({repository!r})",
        f"tokenizer = AutoTokenizer.from_pretrained({repository!r})\n```\n",
        *("## Scores of this one seed\n", "| Split | Metric | Value |", "|---|---|---|", *scores),
        f"\n## Training\n\n```json\n{json.dumps(about, indent=2)}\n```\n",
    ]
    return "\n".join(lines)
