"""Corpora in the layouts that they are published in: each gives its rows, or names a setting."""

import csv
import gzip
import io
import json
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from transformers import AutoTokenizer
from typer.testing import CliRunner

from formsense.trainers import TrainConfig, TrainerError, evaluate, train_model
from formsense.trainers.data.corpus import load_corpus, stored_rows
from formsense.trainers.data.groups import labels_of
from formsense.trainers.data.pair_files import read_pairs
from formsense.trainers.data.sources import Reading
from formsense.trainers.train import app

TRAIN = [("hop twice", "HOP HOP"), ("spin", "SPIN"), ("0010 null", "None"), ("", "REST")]
TEST = [("spin twice", "SPIN SPIN"), ("hop", "HOP")]


def lines(rows, form="{}\t{}"):
    return "".join(form.format(*row) + "\n" for row in rows)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read(source, **options):
    found = stored_rows(source, Reading(**options), None)
    return {split: [row[:2] for row in rows] for split, rows in found.splits.items()}


def both(name, form="{}\t{}", header=""):
    return {
        name.format("train"): header + lines(TRAIN, form),
        name.format("test"): header + lines(TEST, form),
    }


JSON = '{{"source": "{}", "target": "{}"}}'
CARD = """---
configs:
- config_name: a
  data_files: [{split: train, path: x/*}, {split: test, path: y.csv}]
---"""
LAYOUTS = {
    "in and out": (both("tasks_{}_simple.txt", "IN: {} OUT: {}"), {}),
    "one tab": (both("moves.{}"), {}),
    "tables under other names": (both("moves_{}.csv", "{},{}", "source,target\n"), {}),
    "in a subfolder": (both("br [1]/data/{}.csv", "{};{}", "Moves\n\nSOURCE;TARGET\n"), {}),
    "in a fence": (both("{}.txt", "IN: {} OUT: {}") | {"test.txt": f"```\n{lines(TEST)}```"}, {}),
    "a division by its numbers": (
        both("L.2.1_{}.txt") | both("L.1.2_{}.txt", "x {}\t{}") | both("L.2.1.1_{}.txt", "y {}\t{}"),
        {"subset": "2.1"},
    ),
    "a folder for each split": (
        {"train/a.txt": lines(TRAIN[:2]), "train/b.txt": lines(TRAIN[2:]), "test_iid/c.txt": lines(TEST)},
        {},
    ),
    "misnamed in the test's folder": ({"train/a.txt": lines(TRAIN), "test/train.txt": lines(TEST)}, {}),
    "shards": (both("data/{}-00000-of-00001.jsonl", JSON), {}),
    "no header": (both("{}.tsv", "{}\t{}\t7"), {"columns": ["source", "target", "-"]}),
    "no header, semicolons": (both("{}.csv", "{1};{0}"), {"columns": "Target, Source"}),
    "a header after all": (both("{}.tsv", header="source\ttarget\n"), {"columns": ["source", "target"]}),
    "other names": (both("{}.csv", "{},{}", "cmd,act\n"), {"columns": "source=cmd,target=act"}),
    "parallel by suffix": (both("{}.src", "{0}") | both("{}.tgt", "{1}"), {}),
    "parallel by name": (both("{}_source.txt", "{0}") | both("{}_target.txt", "{1}"), {}),
    "two languages": (
        both("{}.en", "{0}") | both("{}.de", "{1}"),
        {"columns": {"source": "en", "target": "de"}},
    ),
    "one of two divisions": (both("{}_a.txt") | both("{}_b.txt", "x {}\t{}"), {"subset": "a"}),
    "beside a variant": (both("{}.txt") | {"train_100.txt": "x\ty", "train.py": "", "README.txt": "Hi"}, {}),
    "above further divisions": (both("t_{}_a.txt") | both("sizes/t_{}_a_p1.txt", "x {}\t{}"), {}),
    "compressed": ({f"{name}.gz": gzip.compress(text.encode()) for name, text in both("{}.txt").items()}, {}),
    "listed in a card": (
        {"README.md": CARD, "x/test.txt": lines(TRAIN), "y.csv": "source,target\n" + lines(TEST, "{},{}")},
        {},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows(layout, tmp_path):
    files, options = LAYOUTS[layout]
    assert read(write(tmp_path, files), **options) == {"train": TRAIN, "test": TEST}


def test_a_hub_dataset_goes_through_the_same_reader(hub):
    files, _ = LAYOUTS["tables under other names"]
    hub.put("me/moves", {name: text.encode() for name, text in files.items()})
    assert read("me/moves") == {"train": TRAIN, "test": TEST}


FORMS = "sing\tsang\tV;PST\nwalk\twalks\tV;PRS\ntext\ttexted\tV;PST\nwalk\twalked\tV;PST\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (both("{}_a.txt") | both("{}_b.txt"), r"a \(train_a.txt\), b \(train_b.txt\).*--subset b"),
        (
            dict.fromkeys(["L_Training.txt", "L_Test1.txt", "L_Test2.txt"], "a b"),
            "L_Test1.txt, L_Test2.*--test",
        ),
        ({"easy.txt": "a b", "hard.txt": "b a"}, "no name says which is to be trained on"),
        (both("{}.en", "{0}") | both("{}.de", "{1}"), "source=en,target=de"),
        ({"train.src": "a\nb\nc\n", "train.tgt": "A\nB\n"}, "3 lines and train.tgt has 2"),
        (both("{}.tsv"), "no header.*--columns source,target"),
        ({"train.tsv": FORMS}, "no header"),
        ({"train.tsv": FORMS[FORMS.index("text") :]}, "no header"),
        ({"train.txt": lines([(i % 2, f"a {i}") for i in range(9)])}, "it may be the target"),
        ({"train.txt": "input\toutput\n" + lines(TEST)}, "looks like a header"),
        ({"train.txt": lines(enumerate("abc"))}, "numbers the lines"),
        ({"train.txt": lines(TRAIN, "{},{}")}, "may be a table"),
        (dict.fromkeys(["newstest1.txt", "newstest2.txt"], "a b"), "no name says"),
        (dict.fromkeys(["train/a.txt", "test_iid/a.txt", "test_ood/a.txt"], "a b"), "several test files"),
        ({"README.md": CARD.replace("y.csv", "x/b.txt"), "x/b.txt": "a b"}, "cannot be the test"),
        ({"train.txt": "IN: a OUT: b\nIN: c\n"}, "line 2"),
        ({"train.txt": lines(TRAIN), "test.txt": "a b\n"}, "Use one kind"),
        ({"train.csv": "source,target\na,b\nc,\n"}, "line 3.*<empty>"),
        (
            {"train.txt": lines([(f"{i:b}", i % 2) for i in range(2, 40)])},
            "single token.*--tokens characters",
        ),
    ],
    ids=range(19),
)
def test_where_two_readings_are_plausible_the_reader_stops(files, message, tmp_path):
    with pytest.raises(TrainerError, match=message):
        read(write(tmp_path, files))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subset": "1.2"}, "has no division '1.2'"),
        ({"subset": "2.1", "columns": "source,target"}, "a header"),
    ],
)
def test_a_setting_that_does_not_fit_the_files_is_refused(options, message, tmp_path):
    write(tmp_path, both("{}.2.1.csv", "{},{}", "input,output\n") | both("{}.3.1.csv"))
    with pytest.raises(TrainerError, match=message):
        read(tmp_path, **options)


def test_a_row_that_holds_the_word_text_is_a_row(tmp_path):
    write(tmp_path, {"bare.tsv": FORMS, "headed.tsv": "source\ttarget\tgroups\n" + FORMS})
    bare = stored_rows(tmp_path / "bare.tsv", Reading(columns="source,target,groups"), None).splits["train"]
    assert bare == stored_rows(tmp_path / "headed.tsv", Reading(), None).splits["train"]
    assert len(bare) == 4 and bare[2] == ("text", "texted", ("PST", "V"), "")


def test_further_columns_are_groups_or_are_named(tmp_path):
    rows = [(f"a {i}", "yes", "round" if i < 4 else "square", i) for i in range(6)]
    write(tmp_path, {"train.csv": "source,target,Shape,id\n" + lines(rows, "{},{},{},{}"), "gen.csv": ""})
    found = stored_rows(tmp_path, Reading(), None)
    assert [row.groups for row in found.splits["train"]] == [("shape=round",)] * 4 + [("shape=square",)] * 2
    assert "not read: gen.csv" in found.notes[0] and "not read: 'id'" in found.notes[1]
    asked = stored_rows(tmp_path, Reading(columns="number=id"), None).splits["train"]
    assert asked[5].groups == ("number=5", "shape=square")


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("V;NOM(3,SG)", ("NOM(3,SG)", "V")),
        ("N;GEN(1;PL)", ("GEN(1;PL)", "N")),
        ("order=S,V,O", ("order=S,V,O",)),
        ("op=|; open=(; close=)", ("close=)", "op=|", "open=(")),
        ("[+wh];[-q]", ("[+wh]", "[-q]")),
    ],
)
def test_only_a_semicolon_separates_groups(cell, labels):
    assert labels_of(cell) == labels


CELLS = st.lists(st.text("ab0,;|'\"=é", min_size=1, max_size=4), min_size=2, max_size=3).map(" ".join)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t"), st.booleans())
def test_what_the_csv_module_wrote_is_read_back(tmp_path, rows, separator, headed):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("source", "target")] * headed + rows)
    write(tmp_path, {"rows.csv": buffer.getvalue()})
    try:
        assert read(tmp_path / "rows.csv", columns=None if headed else "source,target") == {"train": rows}
    except TrainerError as error:  # without a header, two separators may fit
        assert not headed and "could be separated by" in str(error)


def test_both_encodings_of_an_accent_are_one_token(tmp_path):
    decomposed = unicodedata.normalize("NFD", "un été")
    write(tmp_path, {"a.txt": f"un été\n{decomposed}\n" * 2})
    train_model(tmp_path / "a.txt", tmp_path / "run", TrainConfig(model="small-gru", max_steps=1))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "run")
    assert len(tokenizer) == 5 and tokenizer(decomposed) == tokenizer("un été")


def test_the_empty_string_is_trained_on(tmp_path):
    write(tmp_path, {"a.csv": "source,target\n,even\nx,<empty>\n", "b.txt": "( )\n<empty>\n\n"})
    labelled = load_corpus(tmp_path / "a.csv", validate=False)
    assert labelled.splits["train"].texts(labelled.tokens) == ["<sep> even", "x <sep>"]
    assert labelled.splits["train"].given.tolist() == [1, 2]
    config = TrainConfig(layers=1, max_steps=1)
    done = train_model(tmp_path / "b.txt", tmp_path / "run", config, validation=tmp_path / "b.txt")
    assert done["validation"]["rows"] == 2
    with pytest.raises(TrainerError, match="no token to hide"):
        load_corpus(tmp_path / "b.txt").tokens_for("masked")


def test_unspaced_strings_are_the_spaced_corpus_and_a_run_remembers_it(tmp_path):
    rows = [(f"{i:b}", "odd" if i % 2 else "even") for i in range(2, 40)]
    spaced = [(" ".join(source), target) for source, target in rows]
    write(tmp_path, {"a.tsv": lines(rows), "b.txt": lines(spaced), "c.tsv": lines([("11111111", "odd")])})
    flags = f"--corpus {tmp_path}/a.tsv --test {tmp_path}/c.tsv --columns source,target --tokens characters"
    ended = CliRunner().invoke(app, f"{flags} --model small-gru --max-steps 1 --out {tmp_path}/run --json")
    twin = load_corpus(tmp_path / "b.txt")
    assert load_corpus(tmp_path / "a.tsv", columns="source,target", tokens="characters").content_hash == (
        twin.content_hash
    )
    assert twin.tokens[3:] == ["0", "1", "<sep>", "even", "odd"]
    again = evaluate(tmp_path / "run", tmp_path / "c.tsv", columns=["source", "target"])
    assert again["loss"]["all"] == pytest.approx(json.loads(ended.stdout)["test"]["loss"])
    write(tmp_path, {"forms.txt": "go on\twent\nsee\tsaw\n"})
    assert read(tmp_path / "forms.txt", tokens="characters")["train"][0] == ("g o ␣ o n", "w e n t")


def test_the_file_that_is_trained_on_is_no_test_file(tmp_path):
    write(tmp_path, both("{}.txt"))
    with pytest.raises(TrainerError, match="cannot be the test"):
        read(tmp_path, test=tmp_path / "train.txt")


def test_pairs_with_one_sentence_a_row(tmp_path):
    pairs = [
        {"sentence_good": "we go", "sentence_bad": "we goes"},
        {"sentence_good": "a", "sentence_bad": "b"},
    ]
    flagged = "TRUE\twe go\nFALSE\twe goes\nTrue\ta\nFalse\tb\n"
    items = "Item,condition,sentence\n1,ok,we go\n2,ok,a\n2,odd,b\n1,odd,we goes\n"
    write(tmp_path, {"flagged.tsv": flagged, "items.csv": items, "lone.csv": items + "3,ok,c\n"})
    assert read_pairs(tmp_path / "flagged.tsv", columns="label,sentence") == pairs
    options = {"sides": ("ok", "sentence_bad"), "columns": "label=condition"}
    assert read_pairs(tmp_path / "items.csv", **options) == pairs
    with pytest.raises(TrainerError, match=r"line 6.*exactly one partner"):
        read_pairs(tmp_path / "lone.csv", **options)
    with pytest.raises(TrainerError, match=r"the labels are 'ok', 'odd'.*--good"):
        read_pairs(tmp_path / "items.csv", columns="label=condition")
