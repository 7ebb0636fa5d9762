"""The library under the book: sparse and overcomplete representations, made fast.

Import the part that you need: ``from sparsebook import spd, doa, pyramid, detection``.
"""
