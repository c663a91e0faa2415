release: 0.177.3
