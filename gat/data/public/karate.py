"""Zachary's karate club (1977): a real graph of 34 members that needs no download."""

import numpy as np

from gat.data.dataset import Dataset
from gat.data.graph import TEST, TRAIN, VAL, Graph, make_graph

CLUBS = ("Mr. Hi", "Officer")


def read_karate() -> Graph:
    import networkx

    club = networkx.karate_club_graph()
    labels = np.array([CLUBS.index(club.nodes[member]["club"]) for member in sorted(club)])
    split = np.full(len(labels), TEST)
    for label in range(len(CLUBS)):
        members = np.flatnonzero(labels == label)
        split[members[0::4]] = TRAIN
        split[members[2::4]] = VAL
    return make_graph(
        name="karate",
        features=np.eye(len(labels)),
        edges=np.array(club.edges).T,
        labels=labels,
        split=split,
        scaling="none",
        class_names=CLUBS,
    )


# Ten training nodes never stop improving the loss, so a quick start needs a cap.
DATASETS = {
    "karate": Dataset("Karate", [], lambda _: read_karate(), {"max_epochs": 200}, credit="Zachary 1977.")
}
