package lines

import (
	"testing"

	"github.com/mitchellh/go-wordwrap"
)

func TestWraps(t *testing.T) {
	if got := wordwrap.WrapString("one two", 4); got != "one\ntwo" {
		t.Fatal(got)
	}
}
