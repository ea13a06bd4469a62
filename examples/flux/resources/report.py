"""Logs what came of each view."""

from pystorm import Bolt, Tuple


class Report(Bolt):
    def process(self, tup: Tuple) -> None:
        view, page, advert = tup.values
        self.log(f"view {view} of {page}: {advert or 'no click'}")


if __name__ == "__main__":
    Report().run()
