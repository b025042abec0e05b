"""Files as people save them, translated to events. `reading.EventFile` is the way in."""
