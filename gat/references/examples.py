"""The scores in % that well-known implementations or their users report, by recipe and data set.

None comes with a number of runs, so they are shown as text and never tested against.
"""

REPORTED_FOR_RECIPE = {
    "dgl-example": {"cora": "82.1", "citeseer": "71.0", "pubmed": "78.0"},
    "pyg-example": {"citeseer": "70.8 (users)", "pubmed": "78.5 (users)"},
    "pygat-tutorial": {"cora": "84.2–85.3 (pyGAT: another split, patience 100)"},
}
