"""Veličković et al., "Graph Attention Networks", ICLR 2018 (arXiv 1710.10903)."""

from gat.references.kipf import GCN_AND_MLP
from gat.references.luo import CITATION_GRAPHS, PLATONOVS_GRAPHS
from gat.references.reference import (
    OUR_TEST,
    OURS,
    BeatsGuessing,
    Leads,
    LeadsWhenTuned,
    Paper,
    PaperTable,
    Reaches,
    Reported,
    Untestable,
)
from gat.references.shchur import RANDOM_SPLITS

TABLE_2 = PaperTable(
    name="table2",
    title="Table 2",
    source="The paper's GAT and GCN-64 are means of 100 runs. It quotes its other rows from earlier work.",
    scores={
        ("cora", "gat"): Reported(0.830, 0.007, 100),
        ("citeseer", "gat"): Reported(0.725, 0.007, 100),
        ("pubmed", "gat"): Reported(0.790, 0.003, 100),
        ("cora", "gcn64"): Reported(0.814, 0.005, 100),
        ("citeseer", "gcn64"): Reported(0.709, 0.005, 100),
        ("pubmed", "gcn64"): Reported(0.790, 0.003, 100),
        ("cora", "gcn"): Reported(0.815, label="quoted"),
        ("citeseer", "gcn"): Reported(0.703, label="quoted"),
        ("pubmed", "gcn"): Reported(0.790, label="quoted"),
        ("cora", "mlp"): Reported(0.551, label="quoted"),
        ("citeseer", "mlp"): Reported(0.465, label="quoted"),
        ("pubmed", "mlp"): Reported(0.714, label="quoted"),
    },
    assumptions="GCN-64 and the MLP rest on assumptions. The paper gives only GCN-64's 64 ReLU units, so "
    "both take Kipf and Welling's settings, and train for 200 epochs. Kipf and Welling's own code can stop "
    "much earlier, which lowers the MLP's score. The table of recipe=kipf, which stops as they do, measures "
    "by how much.",
    quoted={
        "MLP": ("55.1", "46.5", "71.4"),
        "ManiReg": ("59.5", "60.1", "70.7"),
        "SemiEmb": ("59.0", "59.6", "71.7"),
        "LP": ("68.0", "45.3", "63.0"),
        "DeepWalk": ("67.2", "43.2", "65.3"),
        "ICA": ("75.1", "69.1", "73.9"),
        "Planetoid": ("75.7", "64.7", "77.2"),
        "Chebyshev": ("81.2", "69.8", "74.4"),
        "GCN": ("81.5", "70.3", "79.0"),
        "MoNet": ("81.7 ± 0.5", "", "78.8 ± 0.3"),
    },
)

_SEEN_GENES = (
    "PPI's features and labels depend on the gene alone, and 5,490 of its 5,524 test nodes are genes that "
    "also occur in training graphs."
)

TABLE_3 = PaperTable(
    name="table3",
    title="Table 3",
    source="The paper's GAT and Const-GAT are means of 10 runs. Const-GAT is GAT with equal attention to "
    "every neighbour.",
    scores={
        ("ppi", "gat"): Reported(0.973, 0.002, 10),
        ("ppi", "const-gat"): Reported(0.934, 0.006, 10),
    },
    notes=[
        "The authors released no PPI script, so three choices are ours: the training graphs are reshuffled "
        "every epoch, the weights with the best validation micro-F1 are tested, and there is a cap "
        "on epochs.",
        f"{_SEEN_GENES} The test graphs are unseen, but nearly all of their genes are not.",
    ],
    quoted={
        "Random": ("0.396",),
        "MLP": ("0.422",),
        "GraphSAGE-GCN": ("0.500",),
        "GraphSAGE-mean": ("0.598",),
        "GraphSAGE-LSTM": ("0.612",),
        "GraphSAGE-pool": ("0.600",),
        "GraphSAGE*": ("0.768",),
    },
)

TABLES = (TABLE_2, TABLE_3)

# Without it, Const-GAT's output layer can only average a node with its neighbours, while GAT's can attend to
# the node itself.
_OUTPUT_SKIP = {"skip": [2, 3]}

_SHCHUR = {"recipe": "shchur"}
_GCN_64_IS_ASSUMED = "GCN-64's settings are our assumption, since the paper gives only its width."
_NO_PPI_SCRIPT = (
    "The authors released no PPI script, so the batches' order and the kept epoch are our choices."
)

THE_SCORES = (
    Reaches(
        topic="GAT's accuracy in Table 2",
        text="GAT reaches the accuracies of Table 2.",
        sides=("our GAT", "the paper's GAT"),
        where="in Table 2",
        table=TABLE_2,
        text_recipe="paper-text",
    ),
    Reaches(
        topic="GAT's micro-F1 in Table 3",
        text="GAT reaches Table 3's micro-F1 on PPI.",
        sides=("our GAT", "the paper's GAT"),
        where="in Table 3",
        choices=_NO_PPI_SCRIPT,
        table=TABLE_3,
    ),
)

ON_CITATION_GRAPHS = (
    Leads(
        topic="the paper's lead over GCN",
        text="GAT is 1.5 points ahead of GCN on Cora and 1.6 on Citeseer, and level with it on Pubmed.",
        sides=("GAT", "GCN-64"),
        where="on the paper's split",
        choices=_GCN_64_IS_ASSUMED,
        rival="gcn64",
        datasets=TABLE_2.datasets,
        by={"cora": 0.015, "citeseer": 0.016, "pubmed": 0},
    ),
    Leads(
        topic="a lead over equal attention",
        text="That lead comes from weighing neighbours, so GAT should beat equal attention (Const-GAT).",
        whose=OUR_TEST,
        sides=("GAT", "Const-GAT"),
        where="on the paper's split",
        choices="Const-GAT has the settings that the authors tuned for GAT.",
        rival="const-gat",
        datasets=TABLE_2.datasets,
    ),
    Leads(
        topic="a lead over GCN on random splits",
        text="The lead over GCN is not owed to one choice of training nodes.",
        whose=OURS,
        sides=("GAT", "GCN-64"),
        where="on random splits",
        choices=f"{_GCN_64_IS_ASSUMED} Here it stops by GAT's rule.",
        rival="gcn64",
        datasets=TABLE_2.datasets,
        changes={"gcn64": {"recipe": "gat-stopping"}},
        random_splits=True,
    ),
    Leads(
        topic="a lead over GCN on other graphs",
        text="GAT also leads GCN on Shchur et al.'s six graphs, with their settings and random splits.",
        whose=OURS,
        sides=("GAT", "GCN"),
        where="with Shchur et al.'s settings",
        choices="We give GCN the self loops that their released code leaves out.",
        rival="gcn",
        datasets=RANDOM_SPLITS.datasets,
        changes={"gat": _SHCHUR, "gcn": {**_SHCHUR, "self_loops": True}},
        random_splits=True,
    ),
    Leads(
        topic="a lead over equal attention on other graphs",
        text="GAT beats equal attention (Const-GAT) on those six graphs too.",
        whose=OURS,
        sides=("GAT", "Const-GAT"),
        where="with Shchur et al.'s settings",
        rival="const-gat",
        datasets=RANDOM_SPLITS.datasets,
        changes=dict.fromkeys(("gat", "const-gat"), _SHCHUR),
        random_splits=True,
    ),
    Leads(
        topic="that lead with a longer patience",
        text="On the Amazon graphs, GAT beats equal attention when both have the paper's patience of 100.",
        whose=OURS,
        sides=("GAT", "Const-GAT"),
        where="with those settings and patience 100",
        rival="const-gat",
        datasets=("amazon-computers", "amazon-photo"),
        changes=dict.fromkeys(("gat", "const-gat"), _SHCHUR | {"patience": 100}),
        random_splits=True,
    ),
    LeadsWhenTuned(
        topic="a lead after equal tuning",
        text="GAT stays ahead when all models are tuned alike.",
        whose=OURS,
        sides=("GAT", "its strongest rival"),
        where="when all are tuned alike",
        choices="The search space and the number of trials are ours, and a larger search may rank otherwise. "
        "Of two searches on one graph, the one with more of the rivals counts, and then the one with the "
        "higher cap, even if it scored lower.",
        rivals=("const-gat", "gcn", "sage", "mlp"),
        datasets=(*TABLE_2.datasets, "minesweeper", "chameleon-filtered", "squirrel-filtered"),
    ),
)

ON_PPI = (
    Leads(
        topic="the paper's lead over equal attention",
        text="On PPI, GAT is 0.039 in micro-F1 ahead of Const-GAT.",
        sides=("GAT", "Const-GAT"),
        where="on the paper's network",
        choices=_NO_PPI_SCRIPT,
        rival="const-gat",
        datasets=TABLE_3.datasets,
        by={"ppi": 0.039},
    ),
    Leads(
        topic="a lead over equal attention with an output skip",
        text="That lead shows that attention matters, so a skip connection into Const-GAT's output layer "
        "should not close the gap, at the same cap on epochs.",
        whose=OUR_TEST,
        sides=("GAT", "Const-GAT with an output skip"),
        choices="The skip gives Const-GAT a quarter more parameters.",
        rival="const-gat",
        datasets=TABLE_3.datasets,
        changes={"const-gat": _OUTPUT_SKIP},
        at_the_cap=True,
    ),
    Leads(
        topic="a lead when both have that skip",
        text="GAT is still ahead when both models have that connection.",
        whose=OURS,
        sides=("GAT", "Const-GAT"),
        where="when both have an output skip",
        rival="const-gat",
        datasets=TABLE_3.datasets,
        changes={"gat": _OUTPUT_SKIP, "const-gat": _OUTPUT_SKIP},
        at_the_cap=True,
    ),
)

GENERALISING = (
    Untestable(
        topic="the paper's claim about unseen graphs",
        text="GAT generalises to unseen graphs.",
        state="holds to the letter",
        reason=f"Table 3's test graphs are unseen. But {_SEEN_GENES} So a model could score well there by "
        "remembering genes.",
    ),
    BeatsGuessing(
        topic="a lead over guessing on unseen genes",
        text="On genes that it has never seen, GAT is ahead of guessing from the labels' frequencies.",
        whose=OURS,
        sides=("GAT", "guessing"),
        choices="The five splits of the genes are ours, and GAT keeps the settings that suit seen genes.",
        dataset="ppi-unseen-genes",
        control="ppi-seen-genes",
    ),
)

PAPER = Paper(
    "Graph Attention Networks",
    (*TABLES, GCN_AND_MLP, RANDOM_SPLITS, CITATION_GRAPHS, PLATONOVS_GRAPHS),
    {
        "The scores": THE_SCORES,
        "Attention on citation graphs": ON_CITATION_GRAPHS,
        "Attention on PPI": ON_PPI,
        "Generalising": GENERALISING,
    },
    {"equal attention": ("const-gat",), "GCN": ("gcn", "gcn64")},
    "GAT is the paper's graph attention network, and Const-GAT is the same with equal attention to every "
    "neighbour. GCN is a graph convolutional network, GCN-64 is one with 64 hidden units, and the MLP "
    "ignores the graph. Cora, Citeseer and Pubmed are graphs of papers and their citations. PPI is a set of "
    "protein graphs, whose score, micro-F1, runs from 0 to 1. A *skip connection* hands a node's own input "
    "straight past a layer.",
    crosscheck=TABLE_2.datasets,
)
