"""Fits and scores models of vaults."""
