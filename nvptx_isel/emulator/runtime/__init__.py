"""What outlives a launch: a GPU's memory, its streams and the variables of modules. And a launch on them."""
