"""The ways to fit or solve a problem. They share one contract, and none imports another."""
