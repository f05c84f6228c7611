"""What an experiment is: typed settings, the paper's presets, and params.yaml."""
