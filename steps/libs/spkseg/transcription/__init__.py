"""Words, callsigns and the threads of flights."""
