"""The fixture that runs a test on each kind of gateway."""

from runtime.hosting import deployment as deployment
from runtime.hosting import pytest_generate_tests as pytest_generate_tests
