"""Copies a finished run with its model's code, so that it loads where formsense is not installed."""

from pathlib import Path

from ..errors import TrainerError
from ..files import refuse_to_replace, write_atomic
from ..users_code.reading import write_code
from .folder import (
    MODEL_FILES,
    RUN_FILES,
    STAGING,
    damaged_file,
    open_run,
    read_finished,
    save_model,
    stored_settings,
)
from .module_files import CODE_FOLDER, stored_code


def export_run(run: str | Path, out: str | Path) -> Path:
    """Write a run's best model, tokenizer and records into the folder `out`, and return it.

    Checkpoints and snapshots are left out. The code is this release's, whatever the run folder holds. A
    module of the user's own is copied with its own code, which is not run.

    - `run`: a run folder.

    Returns the path of the copy.
    """
    folder, out = Path(run), Path(out)
    config = stored_settings(folder, read_finished(folder)[0])
    if damaged := damaged_file(folder):
        raise TrainerError(f"{damaged} is missing or damaged. Run the command that trained it again.")
    try:
        refuse_to_replace(out, "run", [*RUN_FILES, STAGING, *([CODE_FOLDER] if config.module else [])])
    except TrainerError:
        raise TrainerError(f"{out} has files that an export would replace. Choose a new folder.") from None
    copied = ["embeddings.npz", "metrics.csv", "run.json", "done.json"]
    if config.module:
        write_code(stored_code(folder, config), out / CODE_FOLDER)
        copied = [*(name for name in MODEL_FILES if (folder / name).exists()), *copied]
    else:
        _save_afresh(folder, out)
    for name in copied:
        write_atomic(out / name, (folder / name).read_bytes())
    return out


def _save_afresh(folder: Path, out: Path) -> None:
    opened = open_run(folder, device="cpu")
    if opened.model.can_generate():
        opened.model.generation_config.use_cache = True  # which earlier releases saved as false
    if getattr(opened.model.config, "rescale_every", 0) > 0:
        opened.model.train().base_model._rescale_layers()  # multiplies RWKV's divided weights back
        opened.model.config.rescale_every = 0
    save_model(out, opened.model, opened.tokens, opened.config)
