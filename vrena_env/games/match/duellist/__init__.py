"""Synthetic players of matches. They are here, below the policies, because the environments seat them."""
