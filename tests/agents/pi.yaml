release: 1.11.0
