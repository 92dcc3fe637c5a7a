"""The networks that `bc`, `ppo` and `orion` play with, and their export to ONNX."""
