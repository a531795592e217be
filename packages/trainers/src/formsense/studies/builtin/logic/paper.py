"""The figures of Traylor, Feiman and Pavlick, to be printed beside ours."""

PAPER_CORPORA = ("syntactic", "truthfulness", "informativity", "grounding")


# Table 2: perplexity, % well formed and % satisfiable, for the corpora in the order above.
_TABLE_2 = {
    "small-lstm": ((21.2, 87.7, 87.7), (17.6, 88.7, 88.6), (21.5, 99.6, 99.5), (21.2, 87.5, 87.5)),
    "medium-lstm": ((17.6, 90.2, 90.1), (17.5, 89.6, 89.5), (20.9, 99.9, 99.8), (8.3, 89.3, 86.8)),
    "small-transformer": ((11.8, 86.9, 84.6), (12.4, 87.2, 85.4), (21.7, 98.4, 98.2), (10.3, 86.2, 83.1)),
    "medium-transformer": ((11.4, 91.3, 90.6), (9.9, 92.0, 91.3), (18.1, 99.5, 99.5), (9.1, 91.7, 89.8)),
}


LANGUAGE_MODELLING = {
    (corpus, model): scores
    for model, row in _TABLE_2.items()
    for corpus, scores in zip(PAPER_CORPORA, row, strict=True)
}


# Table 3: how often one synonym occurs in training, by the number of synonyms and then by corpus.
PER_SYNONYM = {
    (synonyms, corpus): count
    for synonyms, row in (
        (5, (49_700, 49_200, 16_300, 49_000)),
        (25, (9_940, 9_840, 3_250, 9_810)),
        (100, (2_490, 2_460, 810, 2_450)),
    )
    for corpus, count in zip(PAPER_CORPORA, row, strict=True)
}


# Table 4: the sentences of each template, by the numbers of targets and of alternatives.
TEMPLATES = {
    (1, 1): {"a": 4_523, "~ ( a )": 4_460},
    (1, 2): {
        "( a & b )": 27_047,
        "( a & ~ ( b ) )": 21_474,
        "~ ( ( a | b ) )": 21_338,
        "( ~ ( a ) & b )": 21_061,
        "~ ( a )": 4_544,
        "a": 4_536,
    },
    (2, 1): {
        "( a | b )": 27_236,
        "~ ( ( a & b ) )": 21_392,
        "( a | ~ ( b ) )": 21_260,
        "( ~ ( a ) | b )": 21_045,
        "a": 4_559,
        "~ ( a )": 4_508,
    },
}
