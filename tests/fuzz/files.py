"""Fuzz targets for the file readers: each may refuse its input with InputError, and no more."""
