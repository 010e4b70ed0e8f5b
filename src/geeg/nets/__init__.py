"""Analyses of Petri nets."""
