"""Fit one model to each of millions of curves or point clouds."""

__version__ = "0.1.0"
