import json
import re
import shlex

import pytest
from hypothesis import given, settings, strategies as st

from formsense.attitude_corpora import (
    CONDITIONS,
    DISTRIBUTIONS,
    AttitudeConfig,
    AttitudeError,
    allocate,
    build,
    read_config,
    score,
    verify,
)
from formsense.attitude_corpora.language import Language

DOUBT = {"doubt": {"presupposes": "nothing", "asserts": "absence"}}
OWN = """\
size = 300

[verbs]
contrafactive = false

[verbs."<b>|=$x$*"]
presupposes = "falsity"
asserts = "absence"

[lexicon]
verb = { cut = ["cut", "cuts", "will-cut"], "rôtir" = ["rôtit", "rôtit", "rôtira"] }
agent = ["Ada", "END", "```", 'a"\\\\😀']
dish = ["pie"]
day = { lundi = "past", mardi = "future" }
preposition = "pour"

[proportions.mine]
verbs = { factive = 3, non-factive = 2, "<b>|=$x$*" = 3 }
main_values = "2:2:1"
"""


def read(tmp_path, text):
    (tmp_path / "s.toml").write_text(text, encoding="utf-8")
    return read_config(tmp_path / "s.toml")


def test_doubt_worked_by_hand():
    """True of any clause but the believed one, and false of that, where no other verb is preferred."""
    table = {c.name: (c.allowed_verbs, c.matching) for c in Language(AttitudeConfig(verbs=DOUBT)).conditions}
    new = dict.fromkeys(["CTF", "CTU", "ITT", "ITU", "UTT", "UTF"], (("doubt",), False))
    assert table == {c.name: (c.allowed_verbs, c.matching) for c in CONDITIONS} | new | {
        "UFU": (("doubt",), True)
    }
    readings = Language(AttitudeConfig(verbs=DOUBT, task="comprehension")).conditions
    assert [c.main_value for c in readings if c.verb.name == "doubt"] == ["false"] * 3 + ["true"] * 3


@pytest.mark.parametrize("task", ["production", "comprehension"])
def test_the_nine_distributions_with_doubt(tmp_path, task):
    weights = {"equal": [1, 1, 1, 1], "c-light": [58, 21, 21, 21], "c-heavy": [42, 42, 16, 16]}
    config = AttitudeConfig(size=500, verbs=DOUBT, task=task)
    built = build(tmp_path, config=config)
    assert tuple(built) == DISTRIBUTIONS and verify(tmp_path).ok
    for name, figures in built.items():
        wanted = weights[name.split("_")[0]]
        assert list(figures["verbs"].values()) == pytest.approx(
            [500 * w / sum(wanted) for w in wanted], abs=2
        )


MEANING = st.fixed_dictionaries(
    {
        "presupposes": st.sampled_from(["truth", "falsity", "unknown", "nothing"]),
        "asserts": st.sampled_from(["belief", "absence"]),
    }
)


@settings(max_examples=30, deadline=None)
@given(
    st.dictionaries(st.sampled_from("abc"), MEANING),
    st.dictionaries(st.sampled_from(["factive", "contrafactive"]), st.just(False)),
    st.sampled_from(["production", "comprehension"]),
)
def test_any_verbs_give_rows_that_the_judge_accepts_or_advice_that_works(
    tmp_path_factory, own, removed, task
):
    root, given = tmp_path_factory.mktemp("any"), {"size": 301, "task": task, "verbs": own | removed}
    try:
        build(root, "equal_balanced", AttitudeConfig(**given))
    except AttitudeError as error:
        if "pre-empted" in str(error):
            assert task == "production" and {"presupposes": "unknown", "asserts": "belief"} in own.values()
            return
        verbs, values = re.search(r'verbs = "(.+)", main_values = "(.+)"', str(error)).groups()
        build(
            root,
            config=AttitudeConfig(**given, proportions={"near": {"verbs": verbs, "main_values": values}}),
        )
    assert verify(root).problems == ()


@pytest.mark.parametrize("flags", [[], ["--task", "comprehension", "--spelling", "substitution"]])
def test_odd_words_stay_text_and_the_card_rebuilds_them(tmp_path, monkeypatch, command, read_rows, flags):
    monkeypatch.chdir(tmp_path)
    config = read(tmp_path, OWN)
    assert command("build", "--out", "data", "--config", "s.toml", *flags).code == 0
    assert verify("data").problems == () and "<b>|=$x$*" in command("stats", "data").out
    rows = read_rows(tmp_path / "data", "mine")
    assert score(rows, [row["target"] for row in rows], config=config).accuracy == 1

    card = (tmp_path / "data/README.md").read_text("utf-8")
    assert "<b>" not in re.sub(r"(?ms)^```.*?^```$", "", card)
    text, line = re.search(r"(?s)<<'END'\n(.*)\nEND\n(.*?)\n", card).groups()
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    assert command(*shlex.split(line)[1:]).code == 0
    first, again = (
        json.loads((tmp_path / f"{x}/mine/corpus.json").read_text()) for x in ("data", "attitude-data")
    )
    assert first == again


def test_clauses_in_an_own_lexicon(tmp_path, read_rows):
    build(tmp_path / "data", config=read(tmp_path, OWN))
    rows = read_rows(tmp_path / "data", "mine")
    row = next(row for row in rows if " rôtir Ada " in row["source"] and row["source"].endswith("mardi"))
    *_, ingredient, spice, _, meal, _ = row["source"].split()
    assert row["matching_clause"] == f"Ada rôtira {ingredient}-{spice} pie pour {meal} mardi"
    with pytest.raises(AttitudeError, match="config="):
        score([row], [row["target"]])


def test_a_lexicon_too_large_to_list(tmp_path):
    words = {name: [f"{name}{i}" for i in range(100)] for name in ("agent", "dish", "meal", "spice")}
    for task in ("production", "comprehension"):
        build(tmp_path / task, "equal_balanced", AttitudeConfig(size=200, lexicon=words, task=task))
        assert verify(tmp_path / task).ok


@pytest.mark.parametrize("task", ["production", "comprehension"])
def test_a_lexicon_too_small_names_the_size_that_fits(task):
    words = {name: [f"one-{name}"] for name in ("agent", "ingredient", "spice", "dish", "meal")}
    with pytest.raises(AttitudeError, match=r"the 30 distinct beliefs .* size = \d+ or less") as caught:
        allocate("equal_balanced", AttitudeConfig(lexicon=words, task=task))
    size = int(re.search(r"size = (\d+)", str(caught.value))[1])
    assert max(allocate("equal_balanced", AttitudeConfig(lexicon=words, task=task, size=size)).values()) == 30


def test_proportions_follow_the_verbs_however_they_are_given():
    table = {"Doubt": 4, "factive": 1, "contrafactive": 2, "non_factive": 3}
    for verbs in (table, "1:2:3:4"):
        mine = {"verbs": verbs, "main_values": "1:1:1"}
        found = AttitudeConfig(verbs=DOUBT, proportions={"mine": mine}).proportions["mine"].verbs
        assert found == {"factive": 1, "contrafactive": 2, "non-factive": 3, "doubt": 4}


def test_the_papers_verbs_written_out_and_keys_as_people_type_them(tmp_path):
    text = '[Verbs.Factive]\npresupposes = "true"\n[Verbs.doubt]\nPresupposes = "None"\nasserts = " Absence"'
    assert read(tmp_path, text) == AttitudeConfig(verbs=DOUBT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[verbs."be unaware"]\npresupposes = "truth"', "one token"),
        ('[verbs.doubt]\nasserts = "absence"', "verbs.doubt.presupposes is missing"),
        ("[verbs.doubt]\npresupposes = false", "'truth', 'falsity', 'unknown' or 'nothing'"),
        ('[verbs.doubt]\npresupposes = "nothing"\nassert = "x"', "the keys here are presupposes, asserts"),
        ('[verbs]\npresupposes = "truth"', r"\[verbs.NAME\]"),
        ('verbs = ["doubt"]', r"\[verbs.NAME\]"),
        ('[verbs.factive]\npresupposes = "falsity"', "another name"),
        ("[verbs]\nknow = false", "no verb 'know'"),
        ("[verbs]\nfactive = false\ncontrafactive = false\nnon_factive = false", "from 1 to 12"),
        ('[verbs.cook]\npresupposes = "truth"', "'cook' is in both verbs and lexicon.verb.cook"),
        ('[lexicon]\nagent = ["true", "bo"]', "reserved"),
        ('[lexicon]\nagent = ["a<pad>"]', "reserved"),
        ('[lexicon]\nagent = ["a\\u00a0b"]', "one token"),
        ('[lexicon]\nagent = ["bo", "bo"]', "twice in lexicon.agent"),
        ('[lexicon]\nagent = ["basil"]', "both lexicon.agent and lexicon.spice"),
        ('[lexicon]\nagent = "ada, bo"', "list of words"),
        ("[lexicon]\nagent = []", "at least 1"),
        ('[lexicon]\nagents = ["bo"]', "unknown key 'lexicon.agents'"),
        ('[lexicon]\nverb = ["bake"]', "past, present and future"),
        ('[lexicon]\nday = ["monday"]', "its tense"),
        ('[lexicon]\ningredient = ["a", "a-b"]\nspice = ["b-c", "c"]', "'a-b-c' is twice"),
        (
            '[verbs.x]\npresupposes = "truth"\n[proportions.p]\nverbs = "1:1:1"\nmain_values = "1:1:1"',
            "non-factive, x",
        ),
    ],
)
def test_mistakes_name_their_cause(tmp_path, text, message):
    with pytest.raises(AttitudeError, match=rf"s\.toml.*{message}"):
        read(tmp_path, text)
