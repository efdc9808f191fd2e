"""Results on disk. `schema` is the format, and it stays readable whatever becomes of the classes that it describes."""
