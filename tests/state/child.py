"""A multilang bolt that sends its tuples on, and dies the first time that it sees 100."""

import json
import os
import sys
from pathlib import Path


def send(message: dict[str, object]) -> None:
    print(json.dumps(message), "end", sep="\n", flush=True)


for line in sys.stdin:
    match json.loads(line) if line != "end\n" else None:
        case {"pidDir": _}:
            send({"pid": os.getpid()})
        case {"stream": "__heartbeat"}:
            send({"command": "sync"})
        case {"tuple": [100]} if not Path("died").exists():
            Path("died").touch()
            sys.exit(1)
        case {"id": number, "tuple": values}:
            send({"command": "emit", "tuple": values, "need_task_ids": False})
            send({"command": "ack", "id": number})
