"""Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", ICLR 2017."""

from gat.references.reference import PaperTable, Reported

GCN_AND_MLP = PaperTable(
    name="kipf",
    title="Kipf and Welling's GCN and MLP",
    source="These are the rows that the GAT paper's Table 2 quotes from Kipf and Welling (2017), who "
    "give means of 100 runs and no standard deviation. The recipe follows their code, "
    "tkipf/gcn at 39a4089.",
    recipe="kipf",
    scores={
        ("cora", "gcn"): Reported(0.815, n=100),
        ("citeseer", "gcn"): Reported(0.703, n=100),
        ("pubmed", "gcn"): Reported(0.790, n=100),
        ("cora", "mlp"): Reported(0.551, n=100),
        ("citeseer", "mlp"): Reported(0.465, n=100),
        ("pubmed", "mlp"): Reported(0.714, n=100),
    },
)
