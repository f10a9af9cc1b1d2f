package bridge

import (
	"fmt"
	"os"
)

func environmentOf(pid int) []byte {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return environment
}
