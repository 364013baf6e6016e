"""The charts, listings and notes of the Scores page, which the library draws too."""
