"""The record of finished seeds: its entries, their published rows, and their upkeep."""
