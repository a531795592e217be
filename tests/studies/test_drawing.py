import threading

import pytest
from matplotlib.figure import Figure

from formsense.studies.report import drawing


def figures():
    found = [Figure(layout="constrained") for _ in range(2)]
    for figure, title in zip(found, ["plain", "猫"], strict=True):
        ax = figure.add_subplot(title=title)
        ax.xaxis.set_major_formatter(lambda value, place: f"{value:.0%}")  # which cannot be pickled
    return found


def test_several_processes_give_the_files_and_the_notes_of_one(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    found = []
    for cores in (1, 2):
        monkeypatch.setattr(drawing, "cpu_count", lambda cores=cores: cores)
        with pytest.warns(UserWarning, match="font lacks"):
            found.append(drawing.drawn(figures()))
    assert found[0] == found[1] and found[0][0] != found[0][1]
