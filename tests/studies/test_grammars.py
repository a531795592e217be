"""Reading grammars, drawing from them, and their probabilities against enumeration and NLTK's parser."""

import json
import math
from collections import Counter, defaultdict
from itertools import product

import nltk
import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from scipy import stats
from typer.testing import CliRunner

from formsense.studies import read_grammar
from formsense.studies.commands.cli import app
from formsense.trainers import TrainerError

TABLE = "1\tROOT\tS\n1\tS\tNP VP\t1\n3\tNP\tdogs\n1\tNP\told NP\t2\n1\tVP\tdon't\n1\tVP\tsee NP\t2\n"
SAME = {
    "windows": "\ufeff\r\n# mine\r\n" + TABLE.replace("\n", "\t\r\n"),
    "comments": TABLE.replace("\n", "  # a remark\n\n"),
    "spreadsheet": TABLE.replace("\t2\n", "\t2.0\n"),
    "repeats": TABLE.replace("3\tNP\tdogs", "1\tNP\tdogs\n2\tNP\tdogs\n0\tNP\tcats"),
    "tabs within": "3\tNP\tdogs\n1\tS\tNP\tVP\n1\tNP\told\tNP\n1\tVP\tdon't\n1\tVP\tsee\tNP\n",
    "spaces": "1 S   NP VP\n0.75 NP dogs\n.25 NP old NP\n1e-3 VP don't\n1e-3 VP see NP",
    "bare": "S -> NP VP\nNP -> dogs | dogs | dogs\n   | old NP\nVP → don't|see NP # verbs",
    "nltk": """
        % start S
        NP -> 'dogs' [0.75] | 'old' Gap NP[0.25]  # the first rule is not the start
        Gap -> [1.0]
        S -> NP VP [1]
        VP -> "don't" [0.5] | \\
              'see' NP [0.5]
    """,
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("grammars") / "mine.gr"

    def from_text(text, **options):
        path.write_bytes(text.encode())
        return read_grammar(path, **options)

    return from_text


@pytest.mark.parametrize("text", [TABLE, *SAME.values()], ids=["clean", *SAME])
def test_every_form_gives_the_language_worked_out_by_hand(read, text):
    grammar = read(text)
    found = np.exp(grammar.log_probabilities(["dogs don't", "old dogs see dogs", "dogs", "cats don't"]))
    assert found == pytest.approx([0.75 * 0.5, 0.25 * 0.75 * 0.5 * 0.75, 0, 0])
    # A noun phrase has 4/3 words and as many choices, and a sentence has one and a half of them.
    choice = -0.75 * math.log(0.75) - 0.25 * math.log(0.25)
    assert grammar.mean_length == pytest.approx(3) and grammar.expected.length == pytest.approx(3)
    assert grammar.expected.entropy == pytest.approx(2 * choice + math.log(2))
    assert not grammar.notes


def test_a_lexicon_brackets_and_words_that_look_like_something_else(read, tmp_path):
    (tmp_path / "words.txt").write_text("N -> cafe\u0301 | C#\nV' -> is", "utf-8")
    assert read("S -> N V'", lexicon=tmp_path / "words.txt").log_probability("café is") == math.log(0.5)
    assert math.exp(read("S -> [ S ] | <empty> | ( )").log_probability("[ ]")) == pytest.approx(1 / 9)
    quoted = read("S -> 'S' '#' '|' '->' 'New York'")
    assert quoted.sample(np.random.default_rng(0))["text"] == "S # | -> New York"
    assert math.exp(read("1 S 1 S 1\n1 S 0").log_probability("1 0 1")) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("S -> A\nA -> 'a' A", {}, "line 2: A can never end"),
        ("S -> A | a\nA -> B\nB -> A", {}, "line 3: B can never end"),
        ("1\tS\tA\n0\tA\ta", {}, "line 2: A can never end"),
        ("1\tS\ta\n9\tS\tS S", {}, "line 2: .*no finite mean length.* 1.8 .*S -> S S, or set max_length"),
        ("S -> a | S S", {}, "no finite mean length"),
        ("S -> 'a' [1] | S S [9] | [1]", {"max_length": 5}, r"no finite mean length.*S -> S S\.$"),
        ("S -> 'a' NP", {}, "line 1: NP has no rule"),
        ("S -> NP Vp\nNP -> dogs\nVP -> run", {}, "line 1: Vp has no rule, and no rule leads to VP"),
        ("% start T\nS -> a", {}, "line 1: T has no rule"),
        ("S -> a", {"start": "s"}, "no rule for the start s"),
        ("1\tS\ta\n0,5\tS\tb", {}, "line 2: a weight is a number .* not '0,5'"),
        ("1\tS\ta\n-1\tS\tb", {}, "line 2: a weight"),
        ("S -> 'a' [nan]", {}, "line 1: a weight"),
        ("S -> 'a' [0.5] | 'b'", {}, "line 1: give a weight to every rule for S"),
        ("My grammar, version 2\n1\tS\ta", {}, "line 1: .* is not a rule"),
        ("S -> a\n1\tS\tb", {}, "line 2: .* is not a rule"),
        ("1;S;a b", {}, "line 1: .* is not a rule"),
        ("S -> A  A -> a", {}, "two arrows"),
        ("1 S A A 1\n1 A a", {}, "line 1: the 1 at its end could be a word or a switch"),
        ("1\tS\ta b\tone", {}, "line 1: only the number of a switch can follow"),
        ("S -> a (P) | P\nP -> p", {}, r"line 1: \(P\) would be read as a word. There is no shorthand"),
        ("S -> A*\nA -> {dog, cat}", {}, r"line 1: A\* would be"),
        ("S -> dog / cat", {}, "/ would be"),
        ("1\tS\ta | b", {}, r"\| would be"),
        ("S -> a b 0.9 | a 0.1", {}, "0.9 would be read as a word. A weight comes"),
        ("S -> ‘dog’", {}, "curly"),
        ("S -> a S a | # | c", {}, "line 1 has an alternative with nothing in it"),
        ("<s> ::= a b", {}, "this is BNF"),
        ("S -> a | ε", {}, "Write <empty>"),
        ("S -> <pad>", {}, "line 1: <pad> is reserved"),
        ("# nothing", {}, "has no rules"),
        ("S -> NP[NUM=?n] VP[NUM=?n]", {}, "line 1: this is a feature grammar"),
        ('start: noun verb\nnoun: "dog"\n%import common.WS', {}, "a Lark grammar"),
        (TABLE, {"switches": {3: False}}, "no switch 3. Its switches are 1, 2"),
        (TABLE, {"max_length": 401}, "limit of 400"),
        (TABLE, {"min_length": 12}, "only 1 in .* from 12 to 400 words"),
        (TABLE, {"max_length": 1}, "next to none"),
        ("S -> a [1] | a S [199]", {}, r"13\.5% of its sentences have over 400 words"),
        ("\n".join(f"C{n} -> C{n + 1}" for n in range(1001)), {}, "1,001 categories, and the limit"),
        ("S -> " + "a " * 2001, {}, "2,001 in all, and the limit"),
        ("S -> " + "a|" * 50_000 + "a", {}, "the limit is 50,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_line(read, text, options, message):
    with pytest.raises(TrainerError, match=message):
        read(text, **options)


def test_what_looks_odd_is_noted(read):
    notes = read("S -> NP Verb\nNP -> dogs\nOld -> Old x").notes
    assert "line 1: these have no rule, and so are read as words: Verb" in notes[0]
    assert "read as words: Name" in read("S -> N | Name\nN -> John").notes[0]
    assert "read as words: verb" in read("s -> verb n\nn -> dogs").notes[0]
    assert not read("S -> N | 'I'\nN -> 'dogs'").notes
    assert "line 3: nothing leads from S to Old" in notes[1]


SYMBOLS = st.sampled_from("SABab")


def grammars(fewest):
    """By category, each right side's weight. Every category can end."""
    sides = st.dictionaries(
        st.lists(SYMBOLS, min_size=fewest, max_size=3).map(tuple), st.integers(1, 4), max_size=3
    )
    ends = st.sampled_from("ab").map(lambda word: {(word,): 6})
    return st.fixed_dictionaries(dict.fromkeys("SAB", st.builds(lambda one, other: one | other, sides, ends)))


def shares(rules):
    return [
        (left, right, weight / sum(own.values()))
        for left, own in rules.items()
        for right, weight in own.items()
    ]


def in_nltk(rules):
    return "% start S\n" + "\n".join(
        f"{left} -> {' '.join(repr(each) if each.islower() else each for each in right)} [{share:.17f}]"
        for left, right, share in shares(rules)
    )


def enumerated(rules, longest):
    """Adds up ever deeper trees, until no string of up to so many words gains anything."""
    known = {"a": {("a",): 1.0}, "b": {("b",): 1.0}, "S": {}, "A": {}, "B": {}}
    for _ in range(2000):
        deeper = {left: defaultdict(float) for left in rules}
        for left, right, share in shares(rules):
            starts = {(): share}
            for symbol in right:
                longer = defaultdict(float)
                for (start, p), (more, q) in product(starts.items(), known[symbol].items()):
                    if len(start + more) <= longest:
                        longer[start + more] += p * q
                starts = longer
            for words, p in starts.items():
                deeper[left][words] += p
        gains = [
            p / (known[left].get(words) or 1e-300) for left in rules for words, p in deeper[left].items()
        ]
        known |= deeper
        if max(gains) < 1 + 1e-12:
            return known["S"]
    raise AssertionError("The sums did not settle.")


def texts_up_to(longest):
    return [" ".join(words) for length in range(longest + 1) for words in product("ab", repeat=length)]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(grammars(0))
def test_probabilities_match_enumeration_with_empty_rules_cycles_and_a_cap(read, rules):
    try:
        grammar = read(in_nltk(rules), max_length=4)
    except TrainerError as error:
        assert "no finite mean length" in str(error)
        assume(False)
    known = enumerated(rules, 4)
    total = sum(known.values())
    expected = [known.get(tuple(text.split()), 0) / total for text in texts_up_to(5)]
    assert np.exp(grammar.log_probabilities(texts_up_to(5))) == pytest.approx(expected, rel=1e-8, abs=0)
    assert grammar.mean_length == pytest.approx(sum(len(words) * p for words, p in known.items()) / total)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(grammars(2))
def test_probabilities_match_the_sum_of_nltks_parses(read, rules):
    grammar = read(in_nltk(rules), max_length=400)
    theirs = nltk.PCFG.fromstring(in_nltk(rules))
    words = {word for rule in theirs.productions() for word in rule.rhs()}
    for text in texts_up_to(4)[1::2]:
        parses = nltk.InsideChartParser(theirs).parse(text.split()) if words >= {*text.split()} else []
        assert math.exp(grammar.log_probability(text)) * grammar.kept == pytest.approx(
            sum(parse.prob() for parse in parses), rel=1e-9, abs=0
        )


def test_a_long_sentence_with_very_many_parses_has_its_catalan_probability(read):
    words = " | ".join(f"w{n} [0.0006]" for n in range(1000))
    grammar = read(f"S -> S S [0.4] | {words}")
    parses = math.lgamma(2 * 199 + 1) - math.lgamma(200) - math.lgamma(201)
    expected = parses + 199 * math.log(0.4) + 200 * math.log(0.0006)
    assert expected < -1000  # which no float could hold as a probability
    assert grammar.log_probability("w1 " * 200) == pytest.approx(expected - math.log(grammar.kept))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("S -> S S [9] | a [1] | b [2]", {"max_length": 3}),
        (
            "S -> A b [2] | S A [1] | A [1]\nA -> S [1] | a [3] | <empty> [2]",
            {"min_length": 1, "max_length": 3},
        ),
    ],
)
def test_sentences_are_drawn_as_often_as_their_probability_says(read, text, options):
    grammar = read(text, **options)
    rng = np.random.default_rng(0)
    counts = Counter(grammar.sample(rng)["text"] for _ in range(5000))
    assert (
        stats.chisquare([*counts.values()], 5000 * np.exp(grammar.log_probabilities([*counts]))).pvalue > 0.01
    )


def as_nltk(tree):
    return tree if isinstance(tree, str) else nltk.Tree(tree[0], map(as_nltk, tree[1:]))


def test_a_switch_writes_the_same_trees_in_another_order(read):
    def mirrored(tree):
        if isinstance(tree, str):
            return tree
        children = [mirrored(child) for child in tree[1:]]
        return [tree[0], *(children[::-1] if tree[0] in ("NP", "VP") else children)]

    plain = read(TABLE, max_length=6)
    switched = read(TABLE, switches={1: False, 2: True}, max_length=6)
    first, second = np.random.default_rng(1), np.random.default_rng(1)
    for _ in range(200):
        one, other = plain.sample(first), switched.sample(second)
        tree = as_nltk(other["tree"])
        assert other["tree"] == mirrored(one["tree"])
        assert other["groups"] == [f"depth={tree.height() - 1}", f"length={len(tree.leaves())}"]
        assert other["text"] == " ".join(tree.leaves())
        assert switched.log_probability(other["text"]) == pytest.approx(plain.log_probability(one["text"]))


def test_a_tree_beyond_the_limit_is_an_error_and_is_never_cut(read):
    grammar = read("S -> A [1e6] | a [1]\nA -> S")
    assert grammar.log_probability("a") == pytest.approx(0, abs=1e-6)
    with pytest.raises(TrainerError, match="line 1: a tree came out over 800 levels deep"):
        grammar.sample(np.random.default_rng(0))


def test_the_command(tmp_path):
    (tmp_path / "mine.gr").write_text(TABLE)
    found = json.loads(CliRunner().invoke(app, ["grammar", str(tmp_path / "mine.gr"), "--json"]).stdout)
    assert (found["rules"], found["categories"], found["words"], len(found["sentences"])) == (6, 4, 4, 5)
    # No sentence has two parses, so the entropy of a tree is that of three words and an end.
    assert abs(found["entropy"] - found["tree_entropy"] / 4) < 3 * found["entropy_error"] < 0.03
    said = CliRunner().invoke(
        app, ["grammar", str(tmp_path / "mine.gr"), "--switch", "1", "--max-length", "2"]
    )
    assert "37.5% of all" in said.stdout and "Mean length: 2.000" in said.stdout
    assert said.stdout.endswith("don't dogs\n") and "of a tree" not in said.stdout
