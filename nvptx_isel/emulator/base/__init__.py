"""What the machine and the checker both speak of: threads, memory, places in the program, and faults."""
