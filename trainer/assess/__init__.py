"""Whether a radar would tell some boats apart, found by simulation before anyone flies."""
