"""Emits the words of each line."""

from pystorm import Bolt, Tuple


class Split(Bolt):
    def process(self, tup: Tuple) -> None:
        for word in tup.values.line.split():
            self.emit([word])


if __name__ == "__main__":
    Split().run()
