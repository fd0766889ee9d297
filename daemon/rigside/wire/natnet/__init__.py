"""NatNet, in which OptiTrack's Motive streams markers."""
