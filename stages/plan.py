"""Write down what params.yaml asks of each experiment, so that an edit reruns only the stages it touches.

DVC can watch only keys that exist, and `max_seeds`, a model's entry and a recipe's are all optional.
"""

import json
import sys
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from gat.errors import InputError
from gat.exits import plain_exits
from gat.files import write_text
from gat.settings import Experiment
from stages import RESULTS, params


def asked(dataset: str, model: str, changes: Mapping[str, Any], seeds: int) -> dict[str, Any]:
    try:
        settings = params().experiment(dataset, model, changes, inductive=True).settings
    except InputError as error:
        return {"fault": str(error)}
    return {"dataset": dataset, "model": model, "seeds": seeds, **settings.differences()}


with plain_exits():
    plans = {
        f"experiments/{name}": asked(each.dataset, each.model, each.changes, each.seeds)
        for name, each in params().experiments.items()
    }
    plans |= {f"datasets/{name}": asdict(reading) for name, reading in params().readings.items()}
    for name in sys.argv[1:]:  # the data sets of the cross-check
        plans[f"crosscheck/{name}"] = asked(name, Experiment.model, {}, params().crosscheck_seeds)
    # A fault is written down too. It stops the stage that would use the entry, and no other.
    plans |= {
        place.replace(".", "/", 1): {"fault": fault}
        for place, fault in params().faults.items()
        if place.startswith(("experiments.", "datasets."))
    }
    for name, plan in plans.items():
        write_text(RESULTS / "plans" / f"{name}.json", json.dumps(plan) + "\n")
