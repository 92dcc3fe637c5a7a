"""What the learning bots share: small networks, PPO's training, and graphs for ONNX."""
