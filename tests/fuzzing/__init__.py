"""The trials that `fuzzers` runs, by what they spoil."""
