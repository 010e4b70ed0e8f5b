"""The modelling language, and the abstract specs written in it."""
