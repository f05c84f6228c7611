"""From the rows in reports/seeds/ to statistics, tables and figures. Nothing here imports torch."""
