"""The tables: their model, and how TOML files become it."""
