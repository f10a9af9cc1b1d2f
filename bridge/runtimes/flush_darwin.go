package runtimes

import "golang.org/x/sys/unix"

func flushDisk(string) error { return unix.Sync() }
