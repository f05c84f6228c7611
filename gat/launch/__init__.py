"""Tasks, and the workers that train them: in a local pool, or on SLURM."""
