"""Users' tables: the file reader, `Table` and `Encoder`."""
