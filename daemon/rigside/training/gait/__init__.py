"""Fits and scores gait models."""
