"""The solution as small networks on patches, and its derivatives."""
