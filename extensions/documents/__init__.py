"""What Validation and Transformation share: reading JSON and XML, and running what another organisation wrote."""

from geeg.extensions.documents.limits import Unfit, brief
from geeg.extensions.documents.programs import Failure, Program, load, run

__all__ = ["Failure", "Program", "Unfit", "brief", "load", "run"]
