import csv
from pathlib import Path

import pytest

from formsense.attitude_corpora import CONDITIONS, AttitudeError
from formsense.attitude_corpora.conditions import VERBS, Verb, derive_conditions
from formsense.attitude_corpora.lexicon import Lexicon


def table(conditions):
    return {c.name: (set(c.allowed_verbs), c.clause) for c in conditions}


def test_the_derived_conditions_are_the_papers():
    with (Path(__file__).parent / "data/attitude-conditions.csv").open() as file:
        printed = [tuple(row.values()) for row in csv.DictReader(file)]
    assert len(printed) == 27
    derived = [(c.name, " ".join(c.allowed_verbs), c.clause) for c in CONDITIONS]
    assert derived == [row for row in printed if row[1]]


def test_the_table_is_its_own_mirror_image():
    swap = {"C": "I", "I": "C", "T": "F", "F": "T", "factive": "contrafactive", "contrafactive": "factive"}
    mirrored = {
        swap.get(name[0], "U") + name[1] + swap.get(name[2], "U"): ({swap.get(v, v) for v in verbs}, clause)
        for name, (verbs, clause) in table(CONDITIONS).items()
    }
    assert mirrored == table(CONDITIONS)


def test_without_a_contrafactive_the_non_factive_reports_false_beliefs():
    english = table(derive_conditions([Verb("know", "true"), Verb("believe", None)]))
    assert english["ITF"] == ({"believe"}, "matching")
    assert english["CTT"] == ({"know"}, "matching")
    assert "CPT" not in english  # no verb fails on a true clause


def test_a_verb_that_presupposes_ignorance_displaces_the_non_factive():
    extended = table(derive_conditions([*VERBS[:2], Verb("guess", "unknown")]))
    assert extended["UTU"] == ({"guess"}, "matching")
    assert extended["CPT"] == ({"contrafactive", "guess"}, "matching")
    with pytest.raises(AttitudeError, match=r"non-factive is left with no condition.* pre-empted by guess,"):
        derive_conditions([*VERBS, Verb("guess", "unknown")])


def test_clauses_worked_by_hand():
    for belief, clause in {
        "eat rory tomato basil soup lunch tomorrow": "rory will-eat tomato-basil soup for lunch tomorrow",
        "buy ahab potato chili pie brunch yesterday": "ahab bought potato-chili pie for brunch yesterday",
        "season lane carrot pepper stew dinner now": "lane seasons carrot-pepper stew for dinner now",
    }.items():
        assert Lexicon().clauses()(tuple(belief.split())) == clause.split()


def test_each_of_90000_beliefs_has_a_clause_of_its_own():
    belief, clause = Lexicon().beliefs(), Lexicon().clauses()
    assert Lexicon().belief_count == len({" ".join(clause(belief(i))) for i in range(90_000)}) == 90_000
