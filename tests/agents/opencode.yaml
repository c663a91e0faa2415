release: 1.19.5
