"""Tasks that users write as plain functions, and numba compiles."""
