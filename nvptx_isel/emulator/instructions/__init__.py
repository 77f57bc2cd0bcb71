"""What each instruction does. A decoder reads one statement and emits the operations that run it."""
