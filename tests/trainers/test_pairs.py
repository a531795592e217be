import gzip
import json
import shutil

import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    BertConfig,
    BertForMaskedLM,
    BertGenerationConfig,
    BertGenerationDecoder,
    GPT2Config,
    GPT2LMHeadModel,
)
from typer.testing import CliRunner

from formsense.trainers import TrainConfig, TrainerError, score_pairs, train_model
from formsense.trainers.data.pair_files import read_pairs
from formsense.trainers.pairs_cli import app


def pair(good, bad, **more):
    return {"sentence_good": good, "sentence_bad": bad, **more}


PAIRS = [
    pair("( c )", "( c (", kind="closing", direction="one way"),
    pair("( ( &2 ) )", "( ) &2 ( )", kind="closing", direction="back"),
    pair("c", "c c c", kind="length"),
    pair("( c )", "( c )", kind="tie"),
]


def with_tokenizer(model, run, folder):
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(run).save_pretrained(folder)
    return folder


def by_the_models_own_loss(folder, sentence):
    ids = torch.tensor([[*AutoTokenizer.from_pretrained(folder)(sentence)["input_ids"], 2]])
    return -AutoModelForCausalLM.from_pretrained(folder)(ids, labels=ids).loss.item() * (ids.shape[1] - 1)


def test_a_trained_model_prefers_matched_brackets_and_a_tie_counts_half(run):
    scores = score_pairs(run, PAIRS)
    assert scores.accuracy == {
        "all": 3.5 / 4,
        "kind=closing": 1,
        "direction=one way": 1,
        "direction=back": 1,
        "kind=length": 1,
        "kind=tie": 0.5,
    }
    assert scores.pairs["kind=closing"] == 2


def test_margins_equal_the_loss_that_transformers_computes(run, tmp_path):
    torch.manual_seed(0)
    gpt = with_tokenizer(
        GPT2LMHeadModel(GPT2Config(vocab_size=8, n_positions=7, n_embd=8, n_layer=1, n_head=2)), run, tmp_path
    )
    for folder in (run, gpt):
        expected = [
            by_the_models_own_loss(folder, p["sentence_good"])
            - by_the_models_own_loss(folder, p["sentence_bad"])
            for p in PAIRS
        ]
        assert score_pairs(folder, PAIRS).margins == pytest.approx(expected, abs=1e-4)
    with pytest.raises(TrainerError, match=r"takes 8 tokens.*reads up to 7"):
        score_pairs(gpt, [pair("c " * 7, "c")])


def test_models_that_would_give_a_meaningless_score_are_refused(run, slot_run, tmp_path):
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.5}
    bert = with_tokenizer(BertForMaskedLM(BertConfig(vocab_size=8, **shape)), run, tmp_path / "bert")
    encoder = BertGenerationDecoder(BertGenerationConfig(vocab_size=8, **shape))
    pickled = shutil.copytree(run, tmp_path / "pickled")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    for model, message in [
        (bert, "has no mask token"),
        (with_tokenizer(encoder, run, tmp_path / "encoder"), "looks ahead"),
        (slot_run, "is a slots model"),
        (pickled, "model.safetensors is missing"),
        (tmp_path / "absent", "not a model's folder"),
    ]:
        with pytest.raises(TrainerError, match=message):
            score_pairs(model, PAIRS)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no pairs"),
        ([pair("c", "sym9")], "does not know 'sym9'"),
        ([pair("c", "c"), pair("c", " ")], "Pair 2 has no sentence_bad"),
        ([{"text": "c"}], "there are 'text'"),
    ],
)
def test_bad_pairs(run, rows, message):
    with pytest.raises(TrainerError, match=message):
        score_pairs(run, rows)


def test_the_command_reads_a_dataset_folder(run, tmp_path):
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, PAIRS)))
    ended = CliRunner().invoke(app, [str(run), str(tmp_path), "--json"])
    assert json.loads(ended.stdout)["accuracy"]["all"] == 3.5 / 4
    assert CliRunner().invoke(app, [str(run), str(tmp_path)]).stdout.split()[:4] == [
        "all",
        "0.875",
        "of",
        "4",
    ]
    ended = CliRunner().invoke(app, [str(run), str(tmp_path / "absent")])
    assert (ended.exit_code, "not a dataset folder" in ended.stderr) == (2, True)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_spreadsheet_of_pairs_scores_as_its_rows_do(run, tmp_path, separator):
    header = ["Sentence_Good", " SENTENCE_BAD", "Kind ", "Direction"]
    rows = [["My pairs"], [], header, ["", "", ""], *(row.values() for row in PAIRS), []]
    file = tmp_path / "mine.csv"
    file.write_text("\n".join(map(separator.join, rows)), encoding="utf-8-sig", newline="\r\n")
    assert score_pairs(run, file) == score_pairs(run, tmp_path) == score_pairs(run, PAIRS)
    with pytest.raises(TrainerError, match="has no subsets"):
        score_pairs(run, file, subset="grounding")


def test_pasted_spaces_and_a_groups_letter_case_change_no_pair(tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text("sentence_good,sentence_bad,kind\nA\xa0b,b A,Order\na b,b a,order\n", encoding="utf-8")
    assert read_pairs(file, None) == [pair("A b", "b A", kind="Order"), pair("a b", "b a", kind="Order")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("test.jsonl", "", "no pairs"),
        ("test.jsonl", "# mine\n" + json.dumps(pair("a", "b")), "line 1: expected one whole JSON object"),
        ("test.csv", "good,bad\na,b\n", "no header that names 'sentence_good'"),
        ("test.csv", "sentence_good,sentence_bad\n", "no pairs"),
        ("test.csv", "sentence_good,sentence_bad\na,b\nc\n", "line 3 has no sentence_bad"),
        ("test.csv", "sentence_good,sentence_bad\na,b,c\n", "line 2: 3 cells"),
        ("test.csv", "sentence_good,sentence_bad,sentence_bad\na,b,c\n", "2 columns are named"),
    ],
)
def test_an_unreadable_file_of_pairs_is_refused_with_its_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(TrainerError, match=message):
        score_pairs("not-reached", tmp_path)


def json_lines(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_a_folder_like_blimps_is_scored_whole_by_file_or_by_a_column(run, tmp_path, caplog):
    rows = [
        pair("( c )", "( c (", field="syntax", simple=False),
        pair("c", "c c c", field="length", extra=[1]),
    ]
    json_lines(tmp_path / "data/agreement.jsonl", rows)
    json_lines(tmp_path / "data/wug_test.jsonl", rows[:1])
    json_lines(tmp_path / "data/more/train_station.jsonl", rows[1:])
    (tmp_path / "data/notes.xlsx").touch()
    by_file = {"all": 4, "file=agreement": 2, "file=wug_test": 1, "file=more/train_station": 1}
    assert score_pairs(run, tmp_path / "data").pairs == by_file
    assert "not read: notes.xlsx" in caplog.text
    assert score_pairs(run, tmp_path / "data/agreement.jsonl").pairs == {"all": 2}
    ended = CliRunner().invoke(
        app, [str(run), str(tmp_path / "data"), "--by", "Field", "--by", "simple", "--json"]
    )
    assert json.loads(ended.stdout)["pairs"] == {
        "all": 4,
        "Field=syntax": 2,
        "Field=length": 2,
        "simple=False": 2,
    }
    with pytest.raises(TrainerError, match="--by UID"):
        score_pairs(run, tmp_path / "data", by="UID")


def test_a_folder_of_splits_gives_its_test_split_and_names_the_rest(tmp_path, caplog):
    json_lines(tmp_path / "train.jsonl", PAIRS[:1])
    assert len(read_pairs(json_lines(tmp_path / "test.jsonl", PAIRS).parent)) == 4
    assert "not read: train.jsonl" in caplog.text


def test_other_column_names(run, tmp_path):
    file, expected = tmp_path / "p.csv", score_pairs(run, [pair("( c )", "( c (")])
    file.write_text("Bad Sentence;good_sentence\n( c (;( c )\n")
    assert score_pairs(run, file) == expected
    file.write_text("no;yes\n( c (;( c )\n")
    assert "--good and --bad" in CliRunner().invoke(app, [str(run), str(file)]).stderr
    assert score_pairs(run, file, good="yes", bad="no") == expected


def test_the_end_token_can_be_left_out_and_is_never_counted_twice(run):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(run), AutoTokenizer.from_pretrained(run)
    good, bad = (tokenizer(text, return_tensors="pt")["input_ids"] for text in ("( c )", "( c ("))
    expected = 3 * (model(bad, labels=bad).loss - model(good, labels=good).loss).item()
    assert score_pairs(run, PAIRS[:1], end_token=False).margins == pytest.approx([expected], abs=1e-4)
    assert (
        score_pairs(run, [pair("<bos> ( c ) <eos>", "( c ( <eos>")]).margins
        == score_pairs(run, PAIRS[:1]).margins
    )


def test_a_literal_unk_is_a_word_of_its_corpus(tmp_path):
    (tmp_path / "c.txt").write_text("a <unk> b\n" * 9)
    train_model(tmp_path / "c.txt", tmp_path / "run", TrainConfig(max_steps=1))
    assert score_pairs(tmp_path / "run", [pair("a <unk> b", "<unk> a b")]).pairs == {"all": 1}
    with pytest.raises(TrainerError, match="does not know 'c'"):
        score_pairs(tmp_path / "run", [pair("a c b", "a b")])


@pytest.mark.parametrize("name", ["data/{}-00000-of-00001-3fa2.jsonl", "data/{}/a.jsonl", "blimp_{}.jsonl"])
def test_training_pairs_are_never_pooled_with_held_out_ones(name, tmp_path):
    for split in ("train", "dev", "test"):
        (path := tmp_path / name.format(split)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(pair(split, "bad")))
    (tmp_path / "results.json").write_text('{"accuracy": 1}')
    assert read_pairs(tmp_path) == [pair("test", "bad")]
    path.unlink()
    with pytest.raises(TrainerError, match="no test"):
        read_pairs(tmp_path)


def test_files_named_like_a_licence_and_compressed_ones_are_read(tmp_path):
    (tmp_path / "test.jsonl.gz").write_bytes(gzip.compress(json.dumps(pair("a", "b")).encode()))
    assert read_pairs(tmp_path) == [pair("a", "b")]
    for name in ("license.jsonl", "pairs.json"):
        (tmp_path / name).write_text(json.dumps(pair("a", "b")))
    assert [row["file"] for row in read_pairs(tmp_path)] == ["license", "pairs", "test"]
