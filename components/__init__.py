"""Page layouts, figure builders and the theme. Tables in, components out."""
