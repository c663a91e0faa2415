module example.test/lines

go 1.21

require github.com/mitchellh/go-wordwrap v1.0.1
