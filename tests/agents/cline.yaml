release: 3.0.76
