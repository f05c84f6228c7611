"""A guess at how long a run takes on one CPU core, from the sizes alone."""

from gat.runs.job import Job


def expected_seconds(job: Job) -> float:
    settings = job.identity.experiment.settings
    return min(settings.max_epochs, 200) * 1e-6 * job.graph.num_nodes
