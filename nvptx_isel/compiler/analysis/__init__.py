"""What is known of a module's values. The operand checks, the protocol rules and the workarounds share it."""
