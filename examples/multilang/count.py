"""Counts words, and at each tick emits the totals that have changed."""

from collections import Counter
from typing import Any

from pystorm import Bolt, Tuple


class Count(Bolt):
    def initialize(self, conf: dict[str, Any], context: dict[str, Any]) -> None:
        self.totals: Counter[str] = Counter()
        self.changed: set[str] = set()

    def process(self, tup: Tuple) -> None:
        self.totals[tup.values.word] += 1
        self.changed.add(tup.values.word)

    def process_tick(self, tup: Tuple) -> None:
        while self.changed:
            word = self.changed.pop()
            self.emit([word, self.totals[word]])


if __name__ == "__main__":
    Count().run()
