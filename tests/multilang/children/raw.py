"""A bolt with no adapter. For a tuple it writes the first argument, with EMIT as a good emit."""

import json
import os
import sys


def read():
    lines = iter(sys.stdin.readline, "end\n")
    return json.loads("".join(line or sys.exit(0) for line in lines))


def write(text):
    sys.stdout.buffer.write(os.fsencode(text))
    sys.stdout.flush()


read()
write(f'a banner\n{{"pid": {os.getpid()}}}\nend\n')
while True:
    message = read()
    if isinstance(message, list):
        continue
    if message["stream"] == "__heartbeat":
        write('{"command": "sync"}\nend\n')
        continue
    emit = {"command": "emit", "anchors": message["id"], "tuple": message["tuple"]}
    write(sys.argv[1].replace("EMIT", json.dumps(emit)))
    write(json.dumps({"command": "ack", "id": message["id"]}) + "\nend\n")
