"""Each peer as a command, so that it is timed the way wordemb is."""
