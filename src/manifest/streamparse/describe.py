"""Prints the topology of the streamparse project in the working directory, as Flux in JSON.

Its argument is JSON too: the topology's name, the environment's, and the options to override.
"""

from __future__ import annotations

import ast
import contextlib
import ctypes
import json
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

PR_SET_PDEATHSIG = 1
# The project's code may block as it is imported, and must not outlive the engine.
ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def lines_of(source: Path, attributes: dict[str, Any]) -> dict[str, int]:
    """The line on which each component is assigned, by its id."""
    lines = {}
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            spec = attributes.get(node.targets[0].id)
            if any(spec is known for known in attributes["specs"]):
                lines[getattr(spec, "name", "")] = node.lineno
    return lines


def describe(name: str | None, environment: str | None, given: dict[str, str]) -> dict[str, Any]:
    try:
        # Its SSH library warns of ciphers, which nothing here uses.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from ruamel.yaml import YAML
            from streamparse import util
            from streamparse.cli.common import resolve_options
    except ImportError as error:
        sys.exit(
            f"{sys.executable} cannot import streamparse ({error}); "
            "activate the project's virtual environment, or run `pip install streamparse`"
        )

    name, file = util.get_topology_definition(name)
    name = name.lstrip("/")
    environment, settings = util.get_env_config(environment)
    config = util.get_config()
    serializer = settings.get("serializer", config.get("serializer"))
    if serializer not in (None, "json"):
        sys.exit(f"the serializer `{serializer}` needs a Java class; use `json` in config.json")
    topology = util.get_topology_from_file(file)
    util.set_topology_serializer(settings, config, topology)
    for spec in topology.specs:
        if isinstance(spec.par, dict):
            spec.par = spec.par.get(environment)

    overrides = {key: YAML(typ="safe", pure=True).load(text) for key, text in given.items()}
    options = resolve_options(overrides, settings, topology, name, local_only=True)
    if options["topology.acker.executors"] != 0:
        options["topology.acker.executors"] = 1
    options["topology.workers"] = 1
    return {
        "file": file,
        "lines": lines_of(Path(file), dict(vars(topology))),
        "flux": json.dumps({**topology.to_flux_dict(name), "config": options}, ensure_ascii=False),
    }


if __name__ == "__main__":
    # Whatever the project prints must stay out of the answer.
    with open(os.dup(1), "w", encoding="utf-8") as answer, contextlib.redirect_stdout(sys.stderr):
        os.dup2(2, 1)
        json.dump(describe(*json.loads(sys.argv[1])), answer)
