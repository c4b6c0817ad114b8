"""Speed and accuracy figures. docs/benchmarks.md has the results."""
