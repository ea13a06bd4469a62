"""The component that the first argument names. Each writes what it sees to the file $SEEN."""

import json
import os
import sys

from pystorm import Bolt, Spout


def note(component, *values):
    with open(os.environ["SEEN"], "a") as seen:
        seen.write(json.dumps([component.component_name, *values]) + "\n")


class Rows(Spout):
    """Emits its setting `rows`, on the stream in `stream`."""

    def next_tuple(self):
        for number, row in enumerate(self.storm_conf["rows"]):
            self.emit(row, tup_id=number, stream=self.storm_conf.get("stream"))
        sys.exit(0)


class Keep(Bolt):
    def process(self, tup):
        note(self, *tup.values)


class Task(Bolt):
    """Notes its task's place among those of its component."""

    def process(self, tup):
        note(self, tasks(self, self.component_name).index(self.task_id), *tup.values)


class Direct(Bolt):
    def process(self, tup):
        self.emit(tup.values, stream="picked", direct_task=tasks(self, "direct")[-1])


class Add(Bolt):
    """Adds its setting `add` to the first value, and goes on while that is not negative."""

    def process(self, tup):
        first = tup.values[0] + self.storm_conf["add"]
        if first >= 0:
            self.emit([first, *tup.values[1:]])


class Tell(Bolt):
    """Notes the Python expressions in its arguments."""

    def initialize(self, conf, context):
        note(self, *(eval(text, globals(), {"conf": conf, "me": self}) for text in sys.argv[2:]))

    def process(self, tup):
        pass


def tasks(component, name):
    owners = component.context["task->component"]
    return sorted(int(task) for task, owner in owners.items() if owner == name)


globals()[sys.argv[1]]().run()
