"""What a value is while a function is translated: types, their joins and their layouts."""
