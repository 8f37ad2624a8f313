"""Programs that each time one peer, in a process of its own, and print one JSON object."""
