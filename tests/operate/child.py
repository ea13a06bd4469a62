"""A bolt with no adapter. It sleeps SECONDS for a tuple, then sends COMMAND, unless `keep`."""

import json
import os
import sys
import time


def send(message):
    print(json.dumps(message), "end", sep="\n", flush=True)


seconds, command = sys.argv[1:]
messages = (json.loads(line) for line in sys.stdin if line != "end\n")
next(messages)
send({"pid": os.getpid()})
for message in messages:
    if message["stream"] == "__heartbeat":
        send({"command": "sync"})
        continue
    time.sleep(float(seconds))
    if command != "keep":
        send({"command": command, "id": message["id"]})
