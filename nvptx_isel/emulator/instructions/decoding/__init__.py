"""What all decoders use: the reader of a statement, the names of a function, and the steps that they emit."""
