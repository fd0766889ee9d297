"""Judges walking: foot strikes, strides, and how far a pass lies from the norm."""
