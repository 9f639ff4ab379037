"""How programs spell an empty cell in a numeric column."""

#: What programs and people write in place of a number that they lack.
NO_NUMBER = ("", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None")
