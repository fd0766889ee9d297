"""Bytes to frames, in order and on a clock. Owns no socket."""
