"""What an assistant can ask a running server, by the Model Context Protocol."""
