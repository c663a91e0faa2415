release: 0.24.4
