"""Strikes on a punch target: when, where and how hard."""
