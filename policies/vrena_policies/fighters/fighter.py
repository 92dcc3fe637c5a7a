"""`Fighter` is defined beside `Policy`."""

from vrena_policies.policy import Fighter

__all__ = ["Fighter"]
