"""A scripted, synthetic player of matches. It is not with the policies, because the environments use it."""
