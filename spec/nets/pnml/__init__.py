"""PNML, the interchange format of ISO/IEC 15909-2, with the dialects that tools save."""
