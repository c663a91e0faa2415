release: 2.1.358
