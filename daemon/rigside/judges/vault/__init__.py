"""Finds and judges pole vaults."""
