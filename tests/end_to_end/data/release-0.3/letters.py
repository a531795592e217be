def rows(rng):
    while True:
        words = rng.choice(list("abc"), rng.integers(3, 6))
        yield {"source": " ".join(words), "target": words[0], "groups": [f"length={len(words)}"]}
