"""Speed measurements. Each module has one function, `measure`."""
