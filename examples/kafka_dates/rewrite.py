"""Rewrites dates such as `4 July 1776` as `1776-07-04`."""

import re
from datetime import date

from pystorm import Bolt, Tuple

DATE = re.compile(r"\b\d{1,2} [A-Z][a-z]+ \d{4}\b")


def as_iso(found: re.Match[str]) -> str:
    try:
        return date.strptime(found[0], "%d %B %Y").isoformat()
    except ValueError:  # It only looks like a date.
        return found[0]


class Rewrite(Bolt):
    def process(self, tup: Tuple) -> None:
        self.emit([tup.values.key, DATE.sub(as_iso, tup.values.line)])


if __name__ == "__main__":
    Rewrite().run()
