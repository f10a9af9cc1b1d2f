package bridge

import "golang.org/x/sys/unix"

func environmentOf(pid int) []byte {
	environment, _ := unix.SysctlRaw("kern.procargs2", pid)
	return environment
}
