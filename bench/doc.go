// Package bench times KAIWU through each of its interfaces, beside a floor and
// a peer, in one run. `make bench` runs it; docs/performance.md has the figures.
package bench
