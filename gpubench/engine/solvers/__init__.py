"""The methods that solve the quadratic program, and the choice among them."""
