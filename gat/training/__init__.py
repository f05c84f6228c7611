"""(experiment, graph, seeds) -> results, with no I/O."""
