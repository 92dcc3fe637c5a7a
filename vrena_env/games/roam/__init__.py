"""`Vrena/Roam-v0`: a lone run to a drawn goal, or from one goal to the next."""
