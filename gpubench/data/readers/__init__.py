"""From a file, a service or a Python value to a table or arrays, with nothing interpreted yet."""
