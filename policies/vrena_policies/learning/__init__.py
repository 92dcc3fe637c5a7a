"""What learning bots share: networks, reinforcement learning and export to ONNX."""
