"""The layer and the network, written once for every backend."""
