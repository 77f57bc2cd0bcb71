"""The state of a running launch, and the order in which its threads step. It knows no instruction."""
