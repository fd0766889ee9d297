"""Follows the people before a camera, names their postures and counts their repetitions."""
