"""Accuracy, time and memory of the installed command, beside its peers. Run `python -m benchmarks --help`."""
