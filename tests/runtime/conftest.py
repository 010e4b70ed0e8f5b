"""The fixture that runs a test on each kind of gateway."""

from runtime.hosting import deployment as deployment
