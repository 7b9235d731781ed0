"""`gpuyard evaluate`."""

import argparse
import json
from typing import Any

from ...core.evaluation.trials import TASKS
from .. import playbook


def register(commands: Any) -> None:
    parser = commands.add_parser("evaluate", help="run real AI tasks as ordinary jobs, and write a report")
    parser.add_argument("--only", action="append", choices=TASKS, help="only this task; may be repeated")
    parser.add_argument("--new-baseline", action="store_true", help="if it passes, compare later runs with this one")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    playbook.add_options(parser)
    parser.set_defaults(run=evaluate)


def evaluate(arguments: argparse.Namespace) -> int:
    from ...reports import evaluation  # matplotlib is slow to load

    given = {"evaluate_tasks": arguments.only, "evaluate_new_baseline": arguments.new_baseline}
    run = playbook.run("evaluate", arguments, "--extra-vars", json.dumps({key: on for key, on in given.items() if on}))
    found = next((each for each in run.data if "evaluation" in each), None)
    if arguments.json:
        print(json.dumps(found["evaluation"] | {"page": found["page"]} if found else {"errors": run.errors}, indent=2))
    elif found:
        print(f"{evaluation.text(found['evaluation'])}\nThe report is {found['page']}, with its JSON beside it.")
    return run.status
