"""Files that hold what a rig sent."""
