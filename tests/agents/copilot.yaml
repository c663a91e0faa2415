release: 1.0.102
