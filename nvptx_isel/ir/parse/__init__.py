"""The parser, in four layers: tokens, then types and values, then instructions, then a module's items."""
