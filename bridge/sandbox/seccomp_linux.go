package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// rootFilter is the seccomp program for a sandbox that root starts. It forbids
// a new cgroup namespace: in one, user 0 could mount the host's control groups
// and, as their owner, freeze or kill the processes in them.
func rootFilter() string {
	const (
		load, equals, has, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
		// Offsets in struct seccomp_data, on a little-endian machine.
		number, architecture, flags = 0, 4, 16
		x32Call                     = 0x40000000
	)
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	// Jt and Jf count the instructions to skip. A call that the filter cannot read,
	// such as clone3 with its flags in memory, is "not implemented": callers fall back.
	program, _ := binary.Append(nil, binary.NativeEndian, []unix.SockFilter{
		{Code: load, K: architecture},
		{Code: equals, K: native, Jf: 9},
		{Code: load, K: number},
		{Code: has, K: x32Call, Jt: 7},
		{Code: equals, K: unix.SYS_CLONE3, Jt: 6},
		{Code: equals, K: unix.SYS_CLONE, Jt: 1},
		{Code: equals, K: unix.SYS_UNSHARE, Jf: 2},
		{Code: load, K: flags},
		{Code: has, K: unix.CLONE_NEWCGROUP, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	})
	return string(program)
}
