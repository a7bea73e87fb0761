"""The quantum experiments of `meps reproduce`."""
