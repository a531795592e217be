"""Users' own files and settings."""

import json
import shutil

import datasets
import pytest
from typer.testing import CliRunner

from formsense.trainers import TrainConfig, TrainerError, evaluate, train_model
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.files import read_table, write_table
from formsense.trainers.train import app

LINES = ["( a &2 b )", "NA", "x , y", "007", "~ ( é )"]
QUOTED = [f'"{line}"' for line in LINES]
FILES = {
    "plain.txt": "\n".join(LINES),
    "windows.TXT": "\ufeff" + "  \r\n\r\n".join(LINES) + "\r\n",
    "one-column.csv": "text\n" + "\n".join(QUOTED),
    "comma.csv": "id,text\n" + "".join(f"{i},{line}\n" for i, line in enumerate(QUOTED)),
    "excel.csv": "\ufeffMy corpus;\r\n;\r\nID;Text \r\n" + "".join(f"1;{line}\r\n;\r\n" for line in LINES),
    "tabs.tsv": "text\tlabel\n" + "".join(f"{line}\t1\n" for line in LINES),
    "quoted.tsv": '"id"\t"text"\n' + "".join(f"1\t{line}\n" for line in QUOTED),
    "marked.txt": "".join(f"<bos> {line} <eos> <pad>\n" for line in LINES),
    "array.json": json.dumps([{"text": line} for line in LINES], indent=1),
    "lines.jsonl": "\n\n".join(json.dumps({"id": 1, "Text": line}) for line in LINES),
}


def sentences(corpus, split):
    rows = corpus.splits[split]
    spans = zip(rows.starts, rows.lengths, strict=True)
    return [" ".join(corpus.tokens[i] for i in rows.ids[start : start + n]) for start, n in spans]


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_a_file_gives_the_same_sentences(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name].encode())
    assert sentences(load_corpus(tmp_path / name, validation=tmp_path / name), "train") == LINES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "sentence\na b\n", "--columns"),
        ("a.csv", "text\na\nb , c\n", "line 3: 2 cells in a table of 1"),
        ("a.csv", 'text\n"a\nb\n', "double quotes"),
        ("a.csv", "TEXT,Text\na,b\n", "2 columns are named"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b\n', "line 2"),
        ("a.csv", 'id,text\n1," a\n2,b\n3,c "\n', "line 2: a quotation runs on"),
        ("a.jsonl", '{"text": 3.5}\n', "expected text"),
        ("a.txt", "a b\nc <eos> d\n", "<eos> is reserved"),
        ("a.txt", "\n\n", "has no rows"),
        ("a.txt", "a\n" + "b " * 9000, "limit is 8,192"),
        ("a.txt", "a b\nc".encode("utf-16"), "not UTF-8"),
    ],
    ids=range(11),
)
def test_bad_files_get_a_message(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(TrainerError, match=message):
        load_corpus(tmp_path / name)


def test_the_original_studys_files_with_unknown_tokens_and_empty_lines(tmp_path, caplog):
    (tmp_path / "train.txt").write_text("( Symbol_3 &2 ~ ( Symbol_9 ) ) \n\nSymbol_3\n")
    (tmp_path / "validate.txt").write_text("~ ( Symbol_77 )\n")
    assert sentences(load_corpus(tmp_path), "validation") == ["~ ( <unk> )"]
    train_model(tmp_path, tmp_path / "run", TrainConfig(max_steps=1))
    assert "Symbol_77" in caplog.text
    assert "skipped 1 empty line" in caplog.text


@pytest.mark.parametrize("form", ["saved", "parquet", "shards"])
def test_datasets_sources_with_a_held_out_split(form, tmp_path):
    lines = [f"w{i} x" for i in range(100)]
    rows = datasets.Dataset.from_dict({"sentence": lines})
    source = tmp_path / "rows.parquet" if form == "parquet" else tmp_path
    if form == "saved":
        rows.save_to_disk(source)
    else:
        rows.to_parquet(source if form == "parquet" else tmp_path / "data/train-00000-of-00001.parquet")
    corpus = load_corpus(source, text_column="sentence")
    assert sentences(corpus, "validation") == ["<unk> x"] * 5
    assert set(sentences(corpus, "train")) < set(lines)


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ("learning_rte = 0.1", [], "did you mean 'learning_rate'"),
        ("dropout = 1.5", [], "dropout = 1.5"),
        ("learning_rate = nan", [], "learning_rate"),
        ("layers = true", [], "layers"),
        ("heads = 5", [], "must divide"),
        ("max_epochs = false", ["--recipe", "tuned"], "never end"),
        ("", [], "holds no settings"),
        ("layers: 2", [], "not valid TOML"),
        ("seed = 1", ["--model", "huge"], "small-lstm, medium-lstm"),
        ("seed = 1", ["--subset", "nope"], "one of brackets"),
        ("seed = 1", ["--corpus", "/no/such/corpus"], "no corpus at /no/such/corpus"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(settings, flags, message, corpus, tmp_path):
    (tmp_path / "s.toml").write_text(settings)
    common = ["--corpus", corpus, "--out", tmp_path / "run", "--config", tmp_path / "s.toml"]
    result = CliRunner().invoke(app, list(map(str, common + flags)))
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
    assert not (tmp_path / "run").exists()


def test_text_in_a_table_is_not_a_spreadsheet_formula(tmp_path):
    cells = ["=1+1", "@a", "-x", "'quoted", "<b>&1"]
    write_table(tmp_path / "t.csv", ["name", "value"], [[cell, -1.5] for cell in cells])
    assert (tmp_path / "t.csv").read_text().splitlines()[1:4] == ["'=1+1,-1.5", "'@a,-1.5", "'-x,-1.5"]
    assert [row["name"] for row in read_table(tmp_path / "t.csv")] == cells


def test_a_folder_whose_only_file_is_empty_is_refused(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "data.jsonl").touch()
    with pytest.raises(TrainerError, match="has no rows"):
        train_model(tmp_path / "corpus", tmp_path / "run")


@pytest.mark.parametrize("prefix", ["", "1\t"])
def test_quotes_in_a_tsv_file_that_no_spreadsheet_wrote_are_text(prefix, tmp_path):
    lines = ["a b", '" we go', "it is late", 'now "', '" hi " she said']
    (tmp_path / "c.tsv").write_text(
        f"{prefix and 'id'}{prefix[1:]}text\n" + "".join(f"{prefix}{line}\n" for line in lines)
    )
    corpus = load_corpus(tmp_path / "c.tsv", validate=False)
    assert sentences(corpus, "train") == lines and "part of the text" in corpus.origin["notes"][0]


def test_a_cell_of_several_lines_and_a_closing_eos_are_noted(tmp_path):
    (tmp_path / "c.tsv").write_text('id\ttext\n1\t"a\nb"\n2\tc <eos>\n')
    corpus = load_corpus(tmp_path / "c.tsv", validate=False)
    assert sentences(corpus, "train") == ["a b", "c"]
    assert "several lines" in corpus.origin["notes"][0] and "<eos>" in corpus.origin["notes"][1]


@pytest.mark.parametrize("names", [("train.jsonl", "more.jsonl"), ("my_train.jsonl", "more.jsonl")])
def test_a_file_that_a_folder_leaves_out_is_named(names, tmp_path):
    for name in names:
        (tmp_path / name).write_text('{"text": "a"}\n{"text": "b"}\n')
    assert "these files were not read: more.jsonl." in load_corpus(tmp_path).origin["notes"][0]


def test_evaluate_scores_a_whole_file(tmp_path):
    (tmp_path / "held").mkdir()
    for name, count in (("train.txt", 60), ("other.txt", 20), ("held/test.txt", 7)):
        (tmp_path / name).write_text("a b\n" * count)
    done = train_model(tmp_path / "train.txt", tmp_path / "run", TrainConfig(max_steps=1))

    def rows(name, **options):
        return evaluate(tmp_path / "run", tmp_path / name, **options)["rows"]["all"]

    assert (
        rows("other.txt") == rows("other.txt", split="train") == rows("other.txt", split="validation") == 20
    )
    assert (rows("held"), rows("train.txt", split="train")) == (7, 57)
    assert rows("train.txt", split="validation") == done["validation"]["rows"] == 3


def test_a_csv_cell_of_two_lines_with_a_comma_in_it(tmp_path):
    (tmp_path / "a.csv").write_text('id,text\n1,"a\nb , c"\n2,d\n')
    assert sentences(load_corpus(tmp_path / "a.csv", validate=False), "train") == ["a b , c", "d"]


@pytest.mark.parametrize("validation", [None, "dev.txt"])
def test_training_sentences_are_never_scored_as_held_out(validation, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("train.txt", "dev.txt"):
        (tmp_path / name).write_text("a b\nb a\na a\n")
    train_model("train.txt", "run", TrainConfig(layers=1, max_steps=1), validation=validation)
    for split in ("test", "validation") if validation else ("test",):
        with pytest.raises(TrainerError, match=f"no split '{split}'"):
            evaluate("run", "train.txt", split=split)


def test_finished_weights_are_not_replaced(corpus, tmp_path):
    config = TrainConfig(layers=1, max_steps=2)
    train_model(corpus, tmp_path, config)
    shutil.rmtree(tmp_path / "checkpoint")
    metrics = tmp_path / "metrics.csv"
    metrics.write_text(saved := metrics.read_text().replace(",", ";").strip())
    train_model(corpus, tmp_path, config)
    assert metrics.read_text() == saved
    metrics.write_text(saved[:40])
    with pytest.raises(TrainerError, match="is not whole"):
        train_model(corpus, tmp_path, config)
    (tmp_path / "done.json").unlink()
    with pytest.raises(TrainerError, match="holds a different run"):
        train_model(corpus, tmp_path, TrainConfig(layers=1, max_steps=3))
