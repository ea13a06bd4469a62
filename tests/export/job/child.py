#!/usr/bin/env python3
"""A spout that notes what is stored when each ack comes, and a bolt that fails one tuple once."""

import json
import os
import sys
from pathlib import Path


def read():
    lines = []
    while (line := sys.stdin.readline()) != "end\n":
        if not line:
            sys.exit(0)
        lines.append(line)
    return json.loads("".join(lines))


def send(**message):
    print(json.dumps(message), "end", sep="\n", flush=True)


def spout(out):
    waiting, unacked = list(range(1, 21)), 20
    while unacked:
        order = read()
        command, n = order["command"], order.get("id")
        if command == "next" and waiting:
            n = waiting.pop(0)
            send(command="emit", id=n, tuple=[n], need_task_ids=False)
        elif command in ("ack", "fail"):
            stored = f'{{"n":{n}}}' in (out / "stored.jsonl").read_text()
            with (out / "outcomes.jsonl").open("a") as outcomes:
                print(json.dumps([command, n, stored]), file=outcomes)
            if command == "ack":
                unacked -= 1
            else:
                waiting.append(n)
        send(command="sync")


def bolt():
    has_failed = False
    while given := read():
        if given["stream"] == "__heartbeat":
            send(command="sync")
        elif given["tuple"] == [7] and not has_failed:
            has_failed = True
            send(command="fail", id=given["id"])
        else:
            send(command="emit", anchors=[given["id"]], tuple=given["tuple"], need_task_ids=False)
            send(command="ack", id=given["id"])


read()
send(pid=os.getpid())
if sys.argv[1] == "spout":
    spout(Path(sys.argv[2]))
else:
    bolt()
