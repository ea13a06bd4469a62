"""Emits each line of the file that the setting `text` names, and ends the input after the last."""

import sys
from collections.abc import Iterator
from typing import Any

from pystorm import ReliableSpout


def numbered_lines(path: str) -> Iterator[tuple[int, str]]:
    with open(path, encoding="utf-8-sig") as text:
        yield from enumerate(text, start=1)


class Lines(ReliableSpout):
    def initialize(self, conf: dict[str, Any], context: dict[str, Any]) -> None:
        self.lines = numbered_lines(conf["text"])

    def next_tuple(self) -> None:
        number, line = next(self.lines, (None, ""))
        if number is not None:
            self.emit([line], tup_id=number)
        elif not self.unacked_tuples:
            sys.exit(0)


if __name__ == "__main__":
    Lines().run()
