"""Finds strides, and judges a walk."""
