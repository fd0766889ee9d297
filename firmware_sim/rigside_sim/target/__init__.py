"""A punch dummy and its firmware: blows, body, chips and packets."""
