"""Train one experiment of params.yaml."""
