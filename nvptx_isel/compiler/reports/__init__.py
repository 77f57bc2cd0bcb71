"""What the tables hold and what a compilation found, as the typed objects of the library."""
