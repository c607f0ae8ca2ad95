"""Loop nests as integer sets: dependences, zones, schedules, and the way back to IR."""
