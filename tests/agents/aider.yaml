release: 0.86.2
