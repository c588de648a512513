"""Training a reader adapter on question sets, and beacons on text."""
