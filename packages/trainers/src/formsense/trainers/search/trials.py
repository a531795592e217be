"""A TPE search over training settings, shared by any number of workers and commands.

A trial belongs to whoever holds its lock file. So a running trial whose lock is free was interrupted, and
the next worker carries on with it from its checkpoint.
"""

import shutil
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from ..config import TrainConfig, spelled_out, validated
from ..data.columns import Given
from ..earlier_releases import as_released
from ..errors import Busy, Damaged, Diverged, TrainerError, is_out_of_memory
from ..files import locked, read_json, refuse_to_replace, write_json, write_users_table
from ..model_types import with_file_read
from ..users_code.reading import naming_code
from ..workers import Pool, WorkerDied, open_pool
from .space import default_space, distributions, search_mark, task_of

_OWN_NAMES = ("trials", "trials.csv", "result.json", "journal.log", "winner-*")
_MOST_REPEATS = 40  # draws of settings already tried, in a row, before the space counts as used up


class _NoLock:
    """For the journal, whose own lock outlives a killed process. `Search` holds a better one around it."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _open_storage(out: Path, url: str | None) -> Any:
    if not url:
        journal = out / "journal.log"
        if journal.exists() and not (data := journal.read_bytes()).endswith(b"\n"):
            with journal.open("r+b") as file:  # a writer died within its line
                file.truncate(data.rfind(b"\n") + 1)
        return optuna.storages.JournalStorage(JournalFileBackend(str(journal), _NoLock()))  # type: ignore[arg-type]
    from sqlalchemy.exc import SQLAlchemyError

    # The driver's message can quote the URL, and with it a password.
    try:
        return optuna.storages.RDBStorage(url, engine_kwargs={"pool_pre_ping": True})
    except ImportError:
        raise TrainerError(
            "The database's driver is missing. For postgresql+psycopg:// URLs: pip install "
            "'psycopg[binary]'. For mysql+pymysql:// URLs: pip install pymysql."
        ) from None
    except (SQLAlchemyError, ValueError) as error:
        raise TrainerError(
            f"The database could not be opened ({type(error).__name__}). Check the server, and that the URL "
            "has the form postgresql+psycopg://USER:PASSWORD@HOST/NAME."
        ) from None


def corpus_identity(
    corpus: str | Path, reading: Mapping[str, Any], revision: str | None
) -> tuple[str, str, str | None]:
    from ..data.corpus import load_corpus

    data = load_corpus(corpus, revision=revision, **reading)
    return data.task, data.content_hash, data.origin["revision"]


def train_when_free(corpus: str | Path, out: Path, config: TrainConfig, **options: Any) -> dict[str, Any]:
    from ..training.loop import train_model

    with locked(out, ".worker.lock"):
        return train_model(corpus, out, config, **options)


def _is_trial_failure(error: Exception) -> bool:
    """Whether the settings are at fault. Anything else, such as a full disk, stops the search instead."""
    return is_out_of_memory(error) or isinstance(error, Diverged | WorkerDied)


def _earlier_search(out: Path) -> dict[str, Any] | None:
    """What search.json holds. A folder without one must have nothing that a search would replace."""
    if not (out / "search.json").exists():
        try:
            refuse_to_replace(out, "search", _OWN_NAMES)
            return None
        except TrainerError:
            if not (out / "search.json").exists():  # or another command has just begun this search
                raise
    try:
        return read_json(out / "search.json", "name", "corpus", "training", "space", "database")
    except Damaged as error:
        raise Damaged(f"{error} Choose another folder, or delete {out} to search afresh.") from None


class Search:
    def __init__(
        self,
        pool: Pool,
        corpus: str | Path,
        reading: Mapping[str, Any],
        out: Path,
        base: Mapping[str, Any],
        space: Mapping[str, Any] | None,
        trials: int,
        storage: str | None = None,
    ) -> None:
        self.pool, self.corpus, self.reading, self.out, self.trials = pool, corpus, reading, out, trials
        # A Hub corpus stays at the commit that the search began with.
        revisions = (_earlier_search(out) or {}).get("revisions", {})
        task, corpus_hash, self.revision = pool.call(
            corpus_identity, corpus, reading, revisions.get(str(corpus))
        )
        revisions |= {str(corpus): self.revision} if self.revision else {}
        self.base = {
            "model": "small-slots" if task == "slots" else "medium-transformer",
            "seed": 0,
            **with_file_read(base),
        }
        self.code = naming_code(base)
        space = default_space(self.base) if space is None else space
        self.base = spelled_out(self.base, space)
        self.distributions = distributions(space, self.base)
        if task_of(self.base) != task:
            raise TrainerError(f"{self.base['model']} cannot learn a {task} corpus.")
        self.metric = "correct" if task == "slots" else "loss"
        about = {"corpus": corpus_hash, "training": self.base, "space": space, "database": bool(storage)}
        about |= search_mark(self.base, space)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with locked(out):
            # A name of this folder's own, since the locks here are all that says which trials are alive.
            name = f"formsense-{uuid.uuid4().hex}"
            if earlier := _earlier_search(out):
                name = earlier["name"]
                earlier["training"] = as_released(earlier.get("training", {}), space)
                if changed := [key for key, value in about.items() if earlier.get(key) != value]:
                    raise TrainerError(
                        f"{out} holds a search with another {changed[0]}. Choose another folder."
                    )
            self.storage = _open_storage(out, storage)
            write_json(out / "search.json", {"name": name, **about, "revisions": revisions})
            self.study = optuna.create_study(
                storage=self.storage,
                study_name=name,
                direction="maximize" if task == "slots" else "minimize",
                load_if_exists=True,
            )

    def _counted(self) -> list[FrozenTrial]:
        """The trials that were given to a worker, which leaves out repeats and half-made draws."""
        return [trial for trial in self.study.trials if "accepted" in trial.user_attrs][: self.trials]

    def _draw(self) -> bool:
        """Add a trial with settings not yet tried, if there are any."""
        tried = [trial.params for trial in self._counted()]
        for attempt in range(_MOST_REPEATS):
            # One seed for every draw would give each worker, and each resume, the same trials.
            seed = int(
                np.random.SeedSequence([self.base["seed"], len(self.study.trials)]).generate_state(1)[0]
            )
            tpe = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
            self.study.sampler = optuna.samplers.RandomSampler(seed) if attempt else tpe
            trial = self.study.ask(self.distributions)
            if trial.params not in tried:
                trial.set_user_attr("accepted", True)
                return True
            self.study.tell(trial, state=TrialState.FAIL)
        return False

    def _claim(self, held: ExitStack, linger: bool) -> FrozenTrial | None:
        """A trial for this worker, with its lock in `held`. None if there is no more to do."""
        while True:
            with locked(self.out):
                counted = self._counted()
                running = [trial for trial in counted if trial.state == TrialState.RUNNING]
                for trial in running:
                    try:
                        held.enter_context(locked(self.out / "trials", f".{trial.number}.lock", wait=False))
                        return trial
                    except Busy:
                        continue
                if len(counted) < self.trials:
                    if self._draw():
                        continue
                    self.trials = len(counted)
                if not (running and linger):
                    return None
            self.pool.pause()

    def train(self, folder: Path, config: TrainConfig) -> dict[str, Any]:
        options = {**self.reading, "revision": self.revision, "device": self.pool.device}
        if self.code:
            config = validated(TrainConfig, config.model_dump() | self.code, "Settings")
        return self.pool.call(partial(train_when_free, **options), self.corpus, folder, config)

    def _attempt(self, trial: FrozenTrial, folder: Path) -> float | str:
        """The trial's validation score, or why it has none."""
        try:
            # Nobody reads a trial's curves, so it is evaluated no more often than its recipe needs.
            config = validated(TrainConfig, {"eval_every": None} | self.base | trial.params, "Settings")
        except TrainerError as error:
            return str(error)
        try:
            return self.train(folder, config)["validation"][self.metric]
        except Exception as error:
            if not _is_trial_failure(error):
                raise
            return str(error) or "Out of memory."

    def work(self, report: Callable[[str], None] = lambda _: None, *, linger: bool = True) -> None:
        """Run trials, from one thread for each worker. With `linger`, wait for the others' trials too."""
        while True:
            with ExitStack() as held:
                trial = self._claim(held, linger)
                if trial is None:
                    return
                folder = self.out / "trials" / str(trial.number)
                outcome = self._attempt(trial, folder)
                with locked(self.out):
                    if isinstance(outcome, str):
                        self.study.set_user_attr(f"error-{trial.number}", outcome)
                        self.study.tell(trial.number, state=TrialState.FAIL)
                    else:
                        self.study.tell(trial.number, outcome)
                shutil.rmtree(folder, ignore_errors=True)  # the paper's 540 trials would fill a disk
                told = outcome if isinstance(outcome, str) else f"{self.metric} {outcome:.5f}"
                report(f"trial {trial.number}: {told}")

    def conclude(self) -> dict[str, Any]:
        """Write trials.csv and name the winner. Of equal scores, the earliest wins."""
        with locked(self.out):
            trials, notes = self._counted(), self.study.user_attrs
            rows = [
                [t.number, t.state.name.lower(), t.value, notes.get(f"error-{t.number}", "")]
                + [t.params[key] for key in self.distributions]
                for t in trials
            ]
            columns = ["trial", "state", f"validation_{self.metric}", "error", *self.distributions]
            write_users_table(self.out / "trials.csv", columns, rows)
        complete: list[Any] = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        if not complete:
            raise TrainerError(
                f"Every trial failed: see {self.out / 'trials.csv'}. Ask for more trials, or "
                "delete that folder."
            )
        best = (max if self.metric == "correct" else min)(complete, key=lambda trial: trial.value)
        return {
            "trials": len(trials),
            "failed": len(trials) - len(complete),
            "best_trial": best.number,
            "best_value": best.value,
            "settings": self.base | best.params,
        }


def run_search(
    corpus: str | Path,
    out: str | Path,
    *,
    subset: str | None = None,
    validation: str | Path | None = None,
    test: str | Path | None = None,
    columns: Given = None,
    tokens: str | None = None,
    training: Mapping[str, Any] | None = None,
    space: Mapping[str, Any] | None = None,
    trials: int = 60,
    workers: int | None = None,
    storage: str | None = None,
    report: Callable[[str], None] = lambda _: None,
    device: str = "auto",
) -> dict[str, Any]:
    """Search until `out` holds `trials` trials, then retrain the winner and score it on the test split.

    `training` fixes settings, and `space` gives each searched one a list of choices or a range.

    - `corpus`: a dataset folder, a Hub dataset or a file.
    - `subset`: which corpus or configuration, where there are several.
    - `validation`, `test`, `columns`, `tokens`: how files of your own are read, as for `train_model`.
    - `workers`: how many processes work at once.
    - `storage`: a database URL for a search's trials. By default they are kept in a file.
    - `report`: a function that is given each line of progress.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns what result.json holds: the `best_trial`, its `settings`, and the `run` that was `retrained`.
    """
    if trials < 1:
        raise TrainerError("trials must be at least 1.")
    reading = {"subset": subset, "validation": validation, "test": test, "columns": columns, "tokens": tokens}
    with open_pool(workers, device=device) as pool:
        report(f"Training on {pool}.")
        search = Search(pool, corpus, reading, Path(out), training or {}, space, trials, storage)
        list(pool.each(search.work, [report] * pool.size))
        result = search.conclude()
        # A new seed, so that the test score does not inherit the luck for which the trial was chosen.
        config = TrainConfig(**result["settings"] | {"seed": search.base["seed"] + 1})
        run = Path(out) / f"winner-{result['best_trial']}"
        result |= {"run": str(run), "retrained": search.train(run, config)}
    write_json(Path(out) / "result.json", result)
    return result
