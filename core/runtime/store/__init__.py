"""Where a gateway keeps its state: in memory alone, or in a SQLite file too, whose format is in docs/formats.md."""
