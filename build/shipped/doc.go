// Package shipped tests what `make package` writes, the real window included.
// `make test-shipped` builds the packages, then runs it with the tag shipped.
package shipped
