//go:build !desktop

package window

import "net/http"

const built = false

func open(func(desktop) http.Handler, func(desktop)) error { return Check() }
