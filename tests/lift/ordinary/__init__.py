"""Models as a programmer would write them from the language reference alone."""
