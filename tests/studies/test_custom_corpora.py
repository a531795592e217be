"""A user's generator or file becomes a corpus, or one clear message."""

import json
import re
import subprocess
import sys
from collections import Counter
from textwrap import dedent

import numpy as np
import pyarrow as pa
import pytest
from datasets import load_dataset
from hypothesis import HealthCheck, given, settings, strategies as st
from scipy import stats

from formsense.logic_corpora import ngram_baseline
from formsense.studies import run_study
from formsense.studies.planning.plans import make_plans
from formsense.studies.scorers.counts import count_vectors
from formsense.studies.sources.building import build
from formsense.studies.sources.settings import CorpusSettings
from formsense.studies.sources.splitting import Dealing, dealt
from formsense.studies.sources.tally import Tally
from formsense.trainers import TrainerError
from formsense.trainers.data.corpus import load_corpus

pytestmark = pytest.mark.usefixtures("undrawn")

WORDS = """
def rows(rng, longest=6):
    while True:
        words = rng.choice(list("abcdef"), rng.integers(1, longest + 1))
        yield {"text": " ".join(words), "groups": [f"length={len(words)}"]}
"""
SIZES = {"train_size": 200, "validation_size": 20, "test_size": 30}
HUB_STUDY = (
    'study = "custom"\nseeds = 1\n[corpus]\npath = "me/words"\n[training]\nlayers = 1\nmax_steps = 1\n'
    '[measure]\npairs = "me/pairs"'
)


def generator(folder, code=WORDS, **more):
    (folder / "mine.py").write_text(dedent(code).lstrip())
    return CorpusSettings(generator=f"{folder / 'mine.py'}:rows", **SIZES | more)


def splits(corpus):
    found = {split: [] for split in corpus.splits}
    for split, row in dealt(corpus, Dealing()):
        found[split].append(row)
    return found


def tally(corpus):
    found = Tally(corpus)
    return found, dict(found.chunks())


def plan(folder, corpus='generator = "mine.py:rows"\ntrain_size = 50\nvalidation_size = 5\ntest_size = 5'):
    (folder / "study.toml").write_text(f'study = "custom"\nseeds = 1\n[corpus]\n{corpus}')
    return make_plans([folder / "study.toml"], None, {})[0]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1000), st.sampled_from([None, "length=4"]), st.booleans(), st.booleans())
def test_seen_rows_are_marked_or_left_out_and_held_ones_kept_apart(tmp_path, seed, held, stored, overlap):
    options = {"seed": seed, "hold_out": held, "overlap": overlap}
    corpus = generator(tmp_path, **options)
    if stored:
        rows = splits(generator(tmp_path, train_size=500))["train"]
        lines = (json.dumps({"text": row.source, "groups": row.groups}) for row in rows)
        (tmp_path / "rows.jsonl").write_text("\n".join(lines))
        corpus = CorpusSettings(path=str(tmp_path / "rows.jsonl"), **options, **SIZES)
    _, found = tally(corpus)
    assert [len(rows) for rows in found.values()] == [*SIZES.values(), *[30] * bool(held)]
    trained = {row.source for row in found["train"]}
    assert len(trained) < 200  # repeats stay
    tested = found["validation"] + found["test"]
    assert all(("seen" if row.source in trained else "unseen") in row.groups for row in tested)
    assert any(row.source in trained for row in tested) == overlap
    for split, rows in found.items() if held else ():
        assert {held in row.groups for row in rows} == {split == "held_out"}


def test_the_test_rows_have_the_lengths_of_the_language_unless_they_are_filtered(tmp_path):
    fair, filtered = (
        tally(generator(tmp_path, test_size=1200, overlap=overlap))[0] for overlap in (True, False)
    )
    assert stats.chisquare([fair.groups["test"][f"length={n}"] for n in range(1, 7)]).pvalue > 0.01
    assert not filtered.groups["test"]["length=1"] and fair.statistics["test_dropped"] == 0
    assert filtered.statistics["test_dropped"] == pytest.approx(fair.statistics["test_overlap"], abs=0.05)


LISTED = """
from itertools import product

def rows(rng):
    for word in ("some", "only"):
        for letters in product("ab", repeat=7):
            yield {"text": " ".join([*letters, word]), "groups": [f"word={word}"]}
"""


def test_a_generator_that_ends_is_shuffled_by_seed(tmp_path):
    first, again, other = (splits(generator(tmp_path, LISTED, seed=seed)) for seed in (0, 0, 1))
    assert first == again != other
    assert len({row for rows in first.values() for row in rows}) == 250
    assert all({row.groups for row in rows} == {("word=some",), ("word=only",)} for rows in first.values())


def test_a_loop_that_can_end_is_shuffled_and_an_imported_endless_one_is_not_read_ahead(tmp_path):
    (tmp_path / "helpers.py").write_text(
        "def draw(most):\n    n = 0\n    while True:\n        assert (n := n + 1) <= most\n"
        "        yield {'text': f'a {n}'}\n"
    )
    endless = "import helpers\ndef rows(rng):\n    for row in helpers.draw(250):\n        yield row"
    assert splits(generator(tmp_path, endless))["train"][0].source == "a 1"
    ending = "def rows(rng, n=0):\n while True:\n  yield {'text': f'a {(n := n + 1)}'}\n  if n == 250: break"
    assert splits(generator(tmp_path, ending))["train"][0].source != "a 1"


def test_rows_that_come_in_order_without_end_are_refused(tmp_path, monkeypatch):
    stages = """
    def rows(rng):
        stage = 0
        while True:
            yield {"text": f"a {rng.integers(9)}", "groups": [f"stage={(stage := stage + 1) // 210}"]}
    """
    with pytest.raises(TrainerError, match=r"'stage=1'.*seem to come in order"):
        tally(generator(tmp_path, stages))
    growing = stages.replace('f"a {rng.integers(9)}"', '"a " * (stage // 50)').replace("// 210", "// 999")
    with pytest.raises(TrainerError, match="over 3 tokens long"):
        tally(generator(tmp_path, growing))
    monkeypatch.setattr("formsense.studies.sources.order.READ_AHEAD", 5)
    with pytest.raises(TrainerError, match="too many to shuffle"):
        splits(generator(tmp_path, LISTED))


def test_a_generator_that_gives_no_row_is_named_with_its_line(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("formsense.studies.sources.stalls.PATIENCE", 0.02)
    stuck = """
    import logging

    def rows(rng):
        while not any("no row" in each.getMessage() for each in logging.root.handlers[-1].records): pass
        while True:
            yield {"text": "a"}
    """
    splits(generator(tmp_path, stuck))
    assert re.search(r"mine\.py:rows has given no row.*mine\.py, line 4", caplog.text)


def test_a_generators_empty_string_and_its_own_group_named_unseen_are_kept(tmp_path):
    code = WORDS.replace("integers(1,", "integers(0,").replace('[f"length={len(words)}"]', '["unseen"]')
    found, rows = tally(generator(tmp_path, code))
    assert ("", None, ("rows=seen", "unseen"), "") in rows["test"] and found.memory[1] == "rows=unseen"
    texts = pa.array(["", "a", "a a a"] * 100)
    assert np.exp(ngram_baseline(texts, texts, texts[:3], ["a"]).others) == pytest.approx(1 / 3, abs=0.01)


def test_groups_that_are_the_target_are_not_given_to_the_baselines(tmp_path):
    code = WORDS.replace('"text": " ".join(words)', '"source": " ".join(words), "target": len(words)')
    assert tally(generator(tmp_path, code, arguments={"longest": 2}))[0].telling.groups() == [
        "length=1",
        "length=2",
    ]
    assert tally(generator(tmp_path, code.replace("len(words),", "words[0],")))[0].telling.groups() == []
    shown = code.replace('" ".join(words)', '" ".join([str(len(words)), *words])')
    assert tally(generator(tmp_path, shown))[0].telling.groups() == []


def test_the_shuffled_control_has_the_same_tokens_in_each_row(tmp_path):
    real, control = (splits(generator(tmp_path, control=each)) for each in (False, "shuffled"))
    for split in real:
        pairs = list(zip(real[split], control[split], strict=True))
        assert all(Counter(a.source) == Counter(b.source) and a.groups == b.groups for a, b in pairs)
        assert sum(a.source != b.source for a, b in pairs) > len(pairs) / 2


def test_a_small_language_has_its_overlap_reported_or_is_refused_without_any(tmp_path):
    with pytest.raises(TrainerError, match=r"too small.*remove overlap = false"):
        splits(generator(tmp_path, arguments={"longest": 1}, overlap=False))
    assert tally(generator(tmp_path, arguments={"longest": 1}))[0].statistics["test_overlap"] == 1


def test_a_corpus_is_an_ordinary_dataset_folder(tmp_path):
    (folder := tmp_path / "corpus/mine").mkdir(parents=True)
    build(folder, "mine", corpus := generator(tmp_path))
    loaded, ours = load_dataset(str(folder.parent), "mine"), load_corpus(folder.parent)
    for split, rows in tally(corpus)[1].items():
        assert loaded[split].to_list() == [{"text": row.source, "groups": [*row.groups]} for row in rows]
        assert ours.splits[split].texts(ours.tokens) == [row.source for row in rows]
    assert str(tmp_path) not in (folder / "corpus.json").read_text()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("yield {'text': 'a'}\n    1 / 0", "mine.py, line 3: ZeroDivisionError"),
        ("yield {'text': 'a'}\n    raise SystemExit", "mine.py, line 3: SystemExit"),
        ("yield {'text': 'a'", "mine.py, line 2: SyntaxError"),
        ("yield {'text': 'a'}", "ended with 1 of the 200 rows for train"),
        ("return 3", "mine.py, line 1: rows returned 3"),
        ("yield {'text': 'a'}\n    yield 'a b'", "mine.py, line 3: row 2 is 'a b'"),
        ("yield {'text': ['a', 'b']}", "must be one string"),
        ("yield {'text': 'a', 'group': 'x'}", 'may have "groups"'),
        ("yield {'text': 'a <eos>'}", "<eos> is reserved"),
        ("yield {'text': 'a'}\n    yield {'source': 'a', 'target': 'b'}", "of the other kind"),
        ("yield {'text': 'a ' * 9000}", "the limit is 8,192"),
    ],
)
def test_a_faulty_generator_gets_one_message(body, message, tmp_path):
    with pytest.raises(TrainerError, match=re.escape(message)):
        splits(generator(tmp_path, f"def rows(rng):\n    {body}"))


def test_a_wrong_argument_function_or_group_is_named(tmp_path):
    with pytest.raises(TrainerError, match=r"line 1: rows cannot be called as rows\(rng, depth=2\)"):
        splits(generator(tmp_path, arguments={"depth": 2}))
    with pytest.raises(TrainerError, match=r"no function named rows\. It has: lines"):
        splits(generator(tmp_path, WORDS.replace("rows", "lines")))
    with pytest.raises(TrainerError, match="The groups are: length=1, length=2"):
        splits(generator(tmp_path, hold_out="depth=2"))


def test_a_generator_that_ignores_its_rng_is_refused(tmp_path):
    generator(tmp_path, "import numpy" + WORDS.replace("rng.choice", "numpy.random.choice"))
    with pytest.raises(TrainerError, match=r"mine\.py:rows gave different rows for the same seed"):
        plan(tmp_path)


def test_runs_are_named_by_the_rows_and_not_by_the_code(tmp_path):
    names = []
    for code in (WORDS, WORDS + "# A remark.", WORDS.replace("abcdef", "abcdeg")):
        generator(tmp_path, code)
        names.append(plan(tmp_path).jobs[0].run)
    assert names[0] == names[1] != names[2]


def test_a_hub_corpus_is_read_at_one_commit(hub, tmp_path):
    hub.put("me/words", {"train.txt": "".join(f"a {i}\n" for i in range(100)).encode()})
    (job,) = (found := plan(tmp_path, 'path = "me/words"')).jobs
    assert job.corpus_settings["revision"] == hub.repo("me/words").commits[-1].sha
    assert job.found["rows"] == {"train": 80, "validation": 10, "test": 10}
    assert any("sets aside 10 rows of train for test" in note for note in found.notes)


def push(hub, rows):
    hub.put("me/words", {"train.txt": "".join(f"a b {i}\n" for i in range(rows)).encode()})
    hub.put("me/pairs", {"test.csv": b"sentence_good,sentence_bad\n" + b"a b,b a\n" * (rows // 100)})


def test_a_study_keeps_to_the_commits_that_it_began_with(hub, tmp_path):
    push(hub, 100)
    (tmp_path / "study.toml").write_text(HUB_STUDY)
    tables = []
    for _ in range(2):
        assert run_study(tmp_path / "study.toml", tmp_path / "out", workers=1).failed == {}
        tables.append((tmp_path / "out/measurements.csv").read_bytes())
        push(hub, 200)
    assert tables[0] == tables[1] and len(list(tmp_path.glob("out/runs/*"))) == 1


def test_a_dry_run_fetches_all_that_an_offline_node_needs(hub, tmp_path):
    push(hub, 100)
    (tmp_path / "study.toml").write_text(HUB_STUDY)
    command = [sys.executable, "-m", "formsense.studies", "run", "study.toml", "--out=out", "--workers=1"]
    subprocess.run([*command, "--dry-run"], cwd=tmp_path, env=hub.env, check=True)
    hub.requests.clear()
    subprocess.run(command, cwd=tmp_path, env=hub.env | {"HF_HUB_OFFLINE": "1"}, check=True)
    assert ",pairs," in (tmp_path / "out/measurements.csv").read_text() and hub.requests == []


def test_a_files_own_division_is_kept_exactly(tmp_path):
    files = {"train": "a\nb\nb", "validation": "c", "test": "b\nd"}
    for number, text in enumerate(files.values()):
        (tmp_path / f"{number}.txt").write_text(text)
    path = {split: str(tmp_path / f"{number}.txt") for number, split in enumerate(files)}
    for overlap, test in ((True, ["b", "d"]), (False, ["d"])):
        found = splits(CorpusSettings(path=path, overlap=overlap))
        assert [[row.source for row in rows] for rows in found.values()] == [["a", "b", "b"], ["c"], test]


def test_count_vectors_on_a_case_worked_by_hand(tmp_path):
    (tmp_path / "rows.txt").write_text("a b b\na c\nd\nb")
    corpus = load_corpus(tmp_path / "rows.txt", validate=False)
    ids = [corpus.tokens.index(word) for word in "abcd"]
    found = count_vectors(corpus.splits["train"], len(corpus.tokens), ids)
    assert found["counts"][:, ids].tolist() == [[0, 2, 1, 0], [2, 2, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    a, b, c, d = found["frequency"]  # 2, 3, 1 and 1 occurrences
    assert np.allclose(c, d) and a @ b > a @ c > b @ c
