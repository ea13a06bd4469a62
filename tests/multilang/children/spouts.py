"""Spouts on pystorm. The first argument names the one to run."""

import os
import sys
import time

from once import first_time
from pystorm import ReliableSpout, Spout


class Numbers(ReliableSpout):
    """Ends when all are acked."""

    numbers = iter(range(100))

    def next_tuple(self):
        n = next(self.numbers, None)
        if n is not None:
            self.emit([n], tup_id=n if n % 2 else f"id {n}", need_task_ids=n % 3 == 0)
        elif not self.unacked_tuples:
            sys.exit(0)


class Hasty(Spout):
    """Ends without waiting for its acks."""

    def next_tuple(self):
        for n in range(100):
            self.emit([n], tup_id=n)
        sys.exit(0)


class DieOnce(Numbers):
    def emit(self, tup, **options):
        if tup == [50] and first_time():
            self.end()
        super().emit(tup, **options)

    def end(self):
        os._exit(1)


class HangOnce(DieOnce):
    def end(self):
        time.sleep(600)


class Diary(Spout):
    """Emits one tuple when it is activated, never ends, and writes down what it is told."""

    def note(self, what):
        with open("diary", "a") as diary:
            print(what, file=diary)

    def activate(self):
        self.note("activate")
        self.emit([1], tup_id={"offset": [1, 2**70]})

    def deactivate(self):
        self.note("deactivate")

    def ack(self, tup_id):
        self.note(f"ack {tup_id}")

    def next_tuple(self):
        pass


globals()[sys.argv[1]]().run()
