"""One typed IR, which the lifter writes and each back end lowers."""
