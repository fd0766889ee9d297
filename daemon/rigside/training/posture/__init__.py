"""Fitting and scoring models of postures."""
