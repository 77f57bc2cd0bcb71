"""Find what ptxas would refuse in PTX: undeclared names, operands' types, and what the target lacks."""
