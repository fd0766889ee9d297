"""Judges strikes as they land. Programs that follow a daemon want `rigside.client`."""
