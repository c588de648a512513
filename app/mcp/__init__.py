"""The library as tools for assistants, over the Model Context Protocol. It needs `mcp`."""
