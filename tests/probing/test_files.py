import re

import pytest

from formsense.probing import ProbingError, read_classes, read_curves

RUNS = {"1": {"f": [0.5, 0.75, 1], "c": [0.25, 0.5, 0.875]}, "2": {"f": [0.5, 1], "c": [0.125, 0.75]}}
STEPS = [0, 500, 1000]
ROWS = [(run, g, STEPS[i], x) for g in "fc" for run in RUNS for i, x in enumerate(RUNS[run][g])]
LONG = "seed,verb,step,accuracy\n" + "".join("{},{},{},{}\n".format(*row) for row in ROWS)
WIDE = "run,step,f,c\n1,0,0.5,0.25\n1,500,0.75,0.5\n1,1000,1,0.875\n2,0,0.5,0.125\n2,500,1,0.75\n"
CLASSES = {"contrast": ["but", "même"], "cause": ["because", "so"]}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return [folder / name for name in files]


def rows(table):
    return list(table.itertuples(index=False, name=None))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        LONG,
        WIDE,
        LONG.replace(",", "\t"),
        LONG.replace(",", ";").replace(".", ",").replace("1000", "1.000"),
        "\ufeff" + LONG.replace("\n", "\r\n"),
        "Results, by step and seed\n\n" + LONG.replace("\n", ",,\n,,,\n"),
        LONG.upper().replace(",", " , "),
        LONG.replace("1000", '"1,000"').replace("0.75", "75%").replace("0.125", "1.25e-1"),
        LONG.replace("\n2,c,", "\n2.0,c,"),
        "\n".join([LONG.splitlines()[0], *LONG.splitlines()[:0:-1]]),
        WIDE.replace("\n2,0,", "\nrun,step,f,c\n2,0,"),
        WIDE.replace("step", "Global Step"),
    ],
    ids=range(12),
)
def test_one_file_however_it_was_saved(tmp_path, text):
    assert rows(read_curves(write(tmp_path, {"x.csv": text}), ["f", "c"])) == ROWS


def test_a_column_per_step(tmp_path):
    text = "seed,verb,0,500,1000\n1,f,.5,.75,1\n1,c,.25,.5,.875\n2,f,.5,1,NA\n2,c,.125,.75\n"
    with pytest.warns(UserWarning, match="2 empty values"):
        assert rows(read_curves(write(tmp_path, {"x.csv": text}), ["f", "c"])) == ROWS


def metrics(run, groups):
    lines = ["step,split,group,metric,value", "250,train,all,loss,3"]
    for label, group in groups.items():
        for step, value in zip(STEPS, RUNS[run][group], strict=False):
            lines += [f"{step},validation,{label},correct,{value}", f"{step},validation,{label},rows,64"]
    return "\n".join(lines)


def test_run_folders(tmp_path):
    write(tmp_path, {f"{run}/metrics.csv": metrics(run, {"verb=f": "f", "verb=c": "c"}) for run in RUNS})
    with pytest.warns(UserWarning, match="metric=correct"):
        table = read_curves(tmp_path, ["verb=f", "verb=c"])
    assert list(table["value"]) == [row[3] for row in ROWS]
    assert table["run"].nunique() == 2


@pytest.mark.filterwarnings("ignore:Only rows", "ignore:Files with no header")
@pytest.mark.parametrize(
    "files",
    [
        {f"{g}/{run}/metrics.csv": metrics(run, {"all": g}) for g in "fc" for run in RUNS},
        {f"{g}.csv": re.sub(f".*,{other},.*\n|,{g}|,verb", "", LONG) for g, other in ("fc", "cf")},
        {f"{g}.csv": "\n".join(",".join(map(str, RUNS[run][g])) for run in RUNS) for g in "fc"},
        {f"{g}_seed{run}.csv": metrics(run, {"all": g}) for g in "fc" for run in RUNS},
    ],
    ids=["folders", "files", "matrices", "numbered"],
)
def test_groups_named_by_their_path_still_pair_up(tmp_path, files):
    table = read_curves(write(tmp_path, files), ["f", "c"])
    assert list(table["value"]) == [row[3] for row in ROWS]
    assert list(table["run"][:5]) == list(table["run"][5:])


def test_columns_named_by_the_user(tmp_path):
    text = "init,verb,seen,top1,loss,size\n" + "".join(
        "{},{},{},{},9,{}\n".format(*row, size) for row in ROWS for size in ("big", "small")
    )
    path = write(tmp_path, {"x.csv": text})
    assert (
        rows(read_curves(path, ["f", "c"], run="init", step="seen", value="top1", where={"size": "big"}))
        == ROWS
    )
    with pytest.raises(ProbingError, match="--value"):
        read_curves(path, ["f", "c"], run="init", step="seen")


def test_a_mistyped_label_is_reported(tmp_path):
    with pytest.warns(UserWarning) as caught:
        read_curves(write(tmp_path, {"x.csv": LONG.replace("1,f,500", "1,ff,500")}), ["f", "c"])
    assert "'ff'" in str(caught[0].message) and "run '1', 'f', step 500" in str(caught[1].message)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("0.875", "NaN"), "line 4: 'NaN' in column 'c' is not a finite number"),
        (WIDE.replace("0.875", "0,875"), "line 4 has more cells"),
        (WIDE.replace("0.875", '"0.875'), "line 4: a quotation"),
        (WIDE + "2,500,1,1\n", "line 7: a second value"),
        (WIDE + "Total,2000,3.75,2.5\n", "Run 'Total' has a single value"),
        (WIDE.replace("2,500", ",500"), "line 6: column 'run' is empty"),
        (WIDE.replace(",c\n", ",d\n"), "no column 'c'"),
        (WIDE.replace("run,", "f,"), "2 columns named 'f'"),
        (LONG.replace(",c,", ",d,"), "lacks 'c'. It has 'f', 'd'"),
        ("step;f;c\n1.000;1;2\n2.000;3;4\n", "decimal or a thousands mark"),
        ("step;f;c\n1;0.5;0,5\n", "another decimal mark"),
        ("step,group,metric,value\n1,f,loss,2\n1,c,correct,1\n", "would mix 'loss', 'correct'"),
        (WIDE.encode("utf-16"), "not UTF-8"),
        ("step,f,c\n", "no rows"),
        ("", "It is empty"),
    ],
    ids=range(15),
)
def test_a_doubtful_curve_file_is_refused(tmp_path, text, message):
    with pytest.raises(ProbingError, match=message):
        read_curves(write(tmp_path, {"x.csv": text}), ["f", "c"])


def test_a_file_cannot_count_twice(tmp_path):
    with pytest.raises(ProbingError, match="given twice"):
        read_curves([*write(tmp_path, {"x.csv": WIDE}), tmp_path], ["f", "c"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.txt", "\ufeff# English\r\ncontrast: but même\r\n\r\ncause : because, so,\r\n"),
        ("c.csv", "token,class\nbut,contrast\nbecause,cause\nmême,Contrast\nso,cause\n"),
        (
            "c.CSV",
            "My words\n\nClass; Word ;note\ncontrast;but;\ncontrast;même;a, b\n;;\ncause;because\ncause;so",
        ),
        ("c.txt", "word\tlabel\nbut\tcontrast\nmême\tcontrast\nbecause\tcause\nso\tcause\n"),
        ("c.json", '{"contrast": ["but", "même"], "cause": ["because", "so"]}'),
        ("c.toml", '[classes]\ncontrast = ["but", "même"]\ncause = ["because", "so"]'),
    ],
    ids=range(6),
)
def test_class_files(tmp_path, name, text):
    assert read_classes(*write(tmp_path, {name: text})) == CLASSES


def test_tokens_that_look_like_something_else_stay_text(tmp_path):
    (path,) = write(tmp_path, {"c.csv": "token,class\nNA,a\nnull,a\n007,b\n|1,b\n"})
    assert read_classes(path) == {"a": ["NA", "null"], "b": ["007", "|1"]}
    (path,) = write(tmp_path, {"c.txt": "a: ##ing <b>&1\nb: =1+1 :"})
    assert read_classes(path) == {"a": ["##ing", "<b>&1"], "b": ["=1+1", ":"]}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("edge: . # ||", [".", "#", "||"]),
        ("edge: # $", ["#", "$"]),
        ("edge: <s> #", ["<s>", "#"]),
        ("edge: <s>, #, pause", ["<s>", "#", "pause"]),
        ("edge: <s> ; # ; pause", ["<s>", "#", "pause"]),
        ("edge: pause, #", ["pause", "#"]),
        ("edge: #p t# ##", ["#p", "t#", "##"]),
    ],
)
def test_a_hash_that_can_only_be_a_token_is_kept(tmp_path, line, words):
    comments = "#\n#stops\n#stops:\n  ## note: three\n# nasal: m n\n"
    (path,) = write(tmp_path, {"c.txt": f"{comments}stop: p t k\n{line}\n"})
    assert read_classes(path) == {"stop": ["p", "t", "k"], "edge": words}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.txt", "a: x y\nb: z x", "line 2: 'x' is already in class 'a'"),
        ("c.txt", "a: x y\nz w", "line 2: expected 'class: word"),
        ("c.txt", "a: x y\nb: z # w", "line 2: the # .* For a token, put commas .* For a comment, move"),
        ("c.txt", "a: x y\nb: z, w  # two, so far", "line 2: the # .* could be a token"),
        ("c.txt", "a: x y\nb: + -\t# signs", "line 2: the # .* could be a token"),
        ("c.txt", "a: x y\nb # such as: + -", "line 2: the # .* could be a token"),
        ("c.txt", "a: x y\nb: z w\n#tags: #p #q", "line 3: .* a comment, or a class named '#tags'"),
        ("c.txt", "a: x y\nb: z w\n# : p q", "line 3: .* a comment, or a class named '#'"),
        ("c.txt", "a: x y", "at least 2 classes"),
        ("c.csv", "but,contrast\nso,cause", "no header row with the columns 'token' and 'class'"),
        ("c.csv", "token,class\nbut,\n", "line 2: the class is empty"),
        ("c.json", '{"a": ["x"], "a": ["y"]}', "key 'a' twice"),
        ("c.json", '{"a": "x y", "b": ["z"]}', "'a' must be a list"),
        ("c.toml", "a = [x]", "not valid TOML"),
    ],
)
def test_a_doubtful_class_file_is_refused(tmp_path, name, text, message):
    with pytest.raises(ProbingError, match=message):
        read_classes(*write(tmp_path, {name: text}))
