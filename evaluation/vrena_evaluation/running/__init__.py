"""The runner that comparisons and tournaments share: loading, time limits, failures and resuming."""
