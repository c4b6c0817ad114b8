"""Reading and writing tables, and what their cells mean: numbers, dates and who is who."""
