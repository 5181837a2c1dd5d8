"""Steps that are not particular to one recipe."""
