"""Reads WS-BPEL 2.0 files, with the WSDL and the schemas that they import."""

from geeg.extensions.workflows.bpel.reading import read_bpel

__all__ = ["read_bpel"]
