"""The built-in task families. The rest of the library finds them only through `names`."""
