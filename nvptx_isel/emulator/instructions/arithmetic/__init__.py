"""Instructions that compute a lane's result from its own registers."""
