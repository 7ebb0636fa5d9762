"""Loaders: one module for each kind of data."""
