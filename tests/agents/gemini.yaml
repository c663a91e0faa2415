release: 0.72.0
