# The traces of each format version fail on purpose.
collect_ignore_glob = ["version_*"]
