"""Emits each line of a file of JSON lists, and then ends the input."""

import json
import sys

from pystorm import Spout


class Records(Spout):
    def next_tuple(self) -> None:
        with open(sys.argv[1], encoding="utf-8") as lines:
            for number, line in enumerate(lines, start=1):
                self.emit(json.loads(line), tup_id=number)
        sys.exit(0)


if __name__ == "__main__":
    Records().run()
