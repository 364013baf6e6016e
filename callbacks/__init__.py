"""One module per page: controls -> query or analysis -> blocks."""
