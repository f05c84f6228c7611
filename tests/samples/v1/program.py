"""A user's program, written against the first release. Never change it to make a test pass."""

import json
import subprocess
import sys

import dgl
import torch

import gat


def command(line):
    arguments = [sys.executable, "-m", "gat", *line.split(), "--json"]
    return json.loads(subprocess.run(arguments, check=True, stdout=subprocess.PIPE).stdout)


graph = gat.load("karate")
results = gat.run(graph, "gat", seeds=2, workers=1, save="models", lr=0.01, max_epochs=5)
(alone,) = gat.train("karate", backend="torch", lr=0.01, max_epochs=5)
predictions = gat.predict(results.models[0], "karate")
files = gat.explain(results.models[0], "karate", "explanation")
out, attention = gat.GATLayer(5, 8, 4)(
    dgl.add_self_loop(dgl.graph(([0, 1], [1, 2]))), torch.ones(3, 5), get_attention=True
)
try:
    gat.run("karate", learning_rate=1)
except gat.InputError as error:
    refused = isinstance(error, gat.GatBenchError)

quick = "--dataset karate --seeds 2 --workers 1 --set max_epochs=5"
trained, swept = command(f"{quick} --set lr=0.01"), command(f"sweep {quick} --grid lr=0.01")
seen = {
    "names": {
        "seeds": list(results.seeds),
        "comparison": list(results.comparison),
        "train": list(alone),
        "curves": list(alone["curves"]),
        "predict": list(predictions),
        "explain": [path.name for path in files],
        "json": list(trained),
        "json runs": list(trained["runs"][0]),
        "sweep": list(swept),
        "sweep variants": list(swept["variants"][0]),
        "info": list(command("info --dataset karate")),
        "store": list(command("store")["entries"][0]),
    },
    "exact": [graph.fingerprint, list(results.seeds["key"]), list(out.shape), list(attention.shape), refused],
    "losses": [*results.seeds["val_loss"], alone["val_loss"], trained["runs"][1]["val_loss"]],
}
print(json.dumps(seen))
