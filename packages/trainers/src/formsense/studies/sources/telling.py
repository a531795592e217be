"""Finds the groups that are the target by another name, as depth=1 and depth=2 are if it is the depth.

To give a baseline such a group is to give it the answer. But where one token of the source shows the group,
the model has that answer for nothing too, and the baseline must be allowed to show it.
"""

from collections import Counter, defaultdict

from formsense.trainers.data.groups import Labels


class Telling:
    def __init__(self) -> None:
        self._rows = Counter[str]()  # of each group
        self._rows_with = Counter[str]()  # each token
        self._targets: dict[str, set[str]] = defaultdict(set)  # of each group, up to two
        self._always: dict[str, set[str]] = {}  # the tokens that every row of a group has

    def add(self, source: str, target: str | None, groups: Labels) -> None:
        """Count one training row."""
        if target is None or not groups:
            return
        tokens = set(source.split())
        self._rows.update(groups)
        self._rows_with.update(tokens)
        for group in (group for group in groups if len(self._targets[group]) < 2):
            self._targets[group].add(target)
            self._always[group] = self._always.get(group, tokens) & tokens

    def groups(self) -> list[str]:
        kinds = defaultdict(list)
        for group in sorted(self._targets):
            kinds[group.partition("=")[0] if "=" in group else ""].append(group)
        found = []
        for groups in kinds.values():
            targets = [self._targets[group] for group in groups]
            decides = all(len(own) == 1 for own in targets) and len(set().union(*targets)) > 1
            # One group may be known by having none of the others' tokens.
            if decides and sum(not self._is_shown(group) for group in groups) > 1:
                found += groups
        return found

    def _is_shown(self, group: str) -> bool:
        return any(self._rows_with[token] == self._rows[group] for token in self._always[group])
