"""States, results, traces and graphs as HTML and SVG, for notebooks and for the report."""
