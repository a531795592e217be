import json

import pytest
from hypothesis import given, settings, strategies as st

from formsense.attitude_corpora import AttitudeError, score

CLAUSE = "rory will-eat tomato-basil soup for lunch tomorrow"
OTHER = "rory ate tomato-basil soup for lunch tomorrow"
CTT = {"condition": "CTT", "allowed_verbs": ["factive"], "matching": True, "matching_clause": CLAUSE}
CPU = CTT | {"condition": "CPU", "allowed_verbs": ["factive", "contrafactive"], "matching": False}
CASES = [
    (CTT, f"factive {CLAUSE}", "correct"),
    (CTT, f" factive\t{CLAUSE}\r\n", "correct"),
    (CTT, f"non-factive {CLAUSE}", "verb"),
    (CTT, f"factive {OTHER}", "clause"),
    (CTT, f"contrafactive {OTHER}", "both"),
    (CPU, f"factive {OTHER}", "correct"),
    (CPU, f"contrafactive {OTHER}", "correct"),
    (CPU, f"factive {CLAUSE}", "clause"),
    (CPU, f"factive {CLAUSE} now", "clause"),
    (CPU, f"factive {CLAUSE.replace('rory', 'banana')}", "clause"),
    (CPU, "factive", "clause"),
    (CPU, "", "both"),
]


def test_cases_worked_by_hand():
    rows, outputs, outcomes = zip(*CASES, strict=True)
    result = score(iter(rows), iter(outputs))
    assert result.outcomes == outcomes
    assert (result.rows, result.correct, result.accuracy) == (12, 4, 1 / 3)
    assert result.errors == {"verb": 1, "clause": 5, "both": 2}
    assert {verb: (t.rows, t.correct) for verb, t in result.by_verb.items()} == {
        "factive": (12, 4),
        "contrafactive": (7, 2),
    }
    assert result.by_condition["CPU"] == result.by_clause["non-matching"] == result.by_verb["contrafactive"]
    assert result.by_clause["matching"].errors == {"verb": 1, "clause": 1, "both": 1}


def test_stored_targets_are_correct_and_copying_the_belief_is_not(built, read_rows):
    rows = read_rows(built)
    assert score(rows, [row["target"] for row in rows]).accuracy == 1
    copied = score(rows, [f"{row['allowed_verbs'][0]} {row['matching_clause']}" for row in rows])
    assert (copied.by_clause["matching"].accuracy, copied.by_clause["non-matching"].accuracy) == (1, 0)


@pytest.fixture(scope="module")
def language(built, read_rows):
    slots = json.loads((built / "equal_balanced/corpus.json").read_text())["slots"]
    return list({row["condition"]: row for row in read_rows(built)}.values()), [s["words"] for s in slots]


@settings(max_examples=400)
@given(data=st.data())
def test_accepted_and_forbidden_say_what_score_says(language, data):
    rows, slots = language
    row = data.draw(st.sampled_from(rows))
    # The two rules could differ only close to the matching clause, so start there.
    words = [data.draw(st.sampled_from(slots[0])), *row["matching_clause"].split()]
    for slot in data.draw(st.lists(st.integers(1, 7), max_size=3)):
        words[slot] = data.draw(st.sampled_from(slots[slot]))

    fits = all(
        not accepted or word in accepted for word, accepted in zip(words, row["accepted"], strict=True)
    )
    banned = row["forbidden"] and all(
        f in ("", word) for word, f in zip(words, row["forbidden"], strict=True)
    )
    assert score([row], [" ".join(words)]).correct == (fits and not banned)


@pytest.mark.parametrize(
    ("rows", "outputs", "message"),
    [
        ([CTT, CTT], ["x"], "2 rows and 1 outputs"),
        ([CTT], ["x", "y"], "1 rows and 2 outputs"),
        ([], [], "0 rows"),
        ([CTT], [None], "Output 0 is None"),
        ([{"source": "x"}], ["x"], "Row 0 must be a mapping with condition"),
        ({"condition": ["CTT"]}, ["x"], "Row 0 must be a mapping"),
    ],
)
def test_misuse(rows, outputs, message):
    with pytest.raises(AttitudeError, match=message):
        score(rows, outputs)
