"""What all of the emulator speaks of: the shape of a launch, addresses, places in the program, and faults."""
