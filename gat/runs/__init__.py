"""Plan the seeds, train those that are missing, publish them and verify them."""
