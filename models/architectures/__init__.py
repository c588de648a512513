"""The forward pass, its kernels, and the KV cache that it attends to."""
