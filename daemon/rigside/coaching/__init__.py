"""Guided work on a live rig."""
