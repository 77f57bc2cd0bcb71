"""What the user gives a launch: its shape, its arguments and its tensor maps."""
