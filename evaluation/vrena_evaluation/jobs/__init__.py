"""Running jobs on local processes or on a cluster, so that one which fails harms no other."""
