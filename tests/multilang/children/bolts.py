"""Bolts on pystorm. The first argument names the one to run."""

import os
import signal
import subprocess
import sys
import time

from once import first_time
from pystorm import BatchingBolt, Bolt, TicklessBatchingBolt


class Echo(Bolt):
    def process(self, tup):
        self.emit(tup.values)


class Halve(Bolt):
    def process(self, tup):
        if tup.values.n > 1:
            self.emit([tup.values.n // 2])


class Describe(Bolt):
    def process(self, tup):
        source = [tup.component, tup.stream, tup.task, tup.values.n]
        self.emit([{"conf": self.storm_conf, "context": self.context, "source": source}])


class Route(Bolt):
    def process(self, tup):
        tasks = self.emit(tup.values, stream="keyed", need_task_ids=True)
        names = self.context["task->component"]
        chosen = max(int(task) for task, name in names.items() if name == "chosen")
        self.emit(tup.values, stream="aimed", direct_task=chosen, need_task_ids=True)
        self.emit([tup.values.n, tasks])


class Report(Echo):
    def process(self, tup):
        self.log("a warning from the child", level="warn")
        self.report_metric("seen", 2)
        self.report_metric("load", {"mean": 0.5})
        self.raise_exception(ValueError("not fatal"))
        sys.stderr.write("noise on standard error\n" * 5000)
        super().process(tup)


class FailOnce(Echo):
    auto_ack = False

    def process(self, tup):
        if tup.values.n == 7 and first_time():
            return self.fail(tup)
        super().process(tup)
        self.ack(tup)


class ForgetOnce(FailOnce):
    def fail(self, tup):
        pass


class NeverAck(Echo):
    auto_ack = False


class DieOnce(Echo):
    def process(self, tup):
        if tup.values.n == 7 and first_time():
            self.end()
        super().process(tup)

    def end(self):
        os.kill(os.getpid(), signal.SIGKILL)


class HangOnce(DieOnce):
    def end(self):
        time.sleep(600)


class Cores(DieOnce):
    def emit(self, tup):
        super().emit([len(os.sched_getaffinity(0))])


class Poisoned(Echo):
    def process(self, tup):
        if tup.values.n == 7:
            raise ValueError("seven is poison")
        super().process(tup)


class Crashing(Echo):
    def process(self, tup):
        if tup.values.n == 7:
            os._exit(3)
        super().process(tup)


class Batch(BatchingBolt):
    def process_batch(self, key, tups):
        self.emit([len(tups)])


class SlowBatch(Batch):
    def process(self, tup):
        time.sleep(0.1)
        super().process(tup)


class Tickless(TicklessBatchingBolt):
    secs_between_batches = 0.2

    def process_batch(self, key, tups):
        self.emit([len(tups)])


class CountAtTicks(Bolt):
    count = 0

    def process(self, tup):
        self.count += 1

    def process_tick(self, tup):
        self.emit([self.count])
        self.count = 0


class CountAtExit(CountAtTicks):
    def _exit(self, status_code):
        self.process_tick(None)
        super()._exit(status_code)


class Flood(Bolt):
    def process(self, tup):
        while True:
            self.emit(["x" * 1000])


class Stuck(Bolt):
    def process(self, tup):
        time.sleep(600)


class Parent(Stuck):
    """Starts a child of its own, and neither heeds SIGTERM."""

    def process(self, tup):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        self.emit([[os.getpid(), subprocess.Popen(["sleep", "600"]).pid]])
        super().process(tup)


globals()[sys.argv[1]]().run()
