"""Says of each order whether it is large."""

from typing import Any

from pystorm import Bolt, Tuple


class Flag(Bolt):
    def initialize(self, conf: dict[str, Any], context: dict[str, Any]) -> None:
        self.above: float = conf["above"]

    def process(self, tup: Tuple) -> None:
        order = tup.values
        self.emit([order.store, order.total, order.total > self.above])


if __name__ == "__main__":
    Flag().run()
