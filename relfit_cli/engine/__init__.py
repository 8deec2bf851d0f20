"""Solvers, compiled for one model and one loss. The engine knows no file, model name or command."""
