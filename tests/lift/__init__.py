"""Tests of the lifter, and the interpreter with which they run the IR."""
