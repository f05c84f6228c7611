"""Speed and memory, measured as ratios in one run. See docs/performance.md."""
