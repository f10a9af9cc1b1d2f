package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// SupervisorCommand is the `kaiwu bridge` subcommand that calls Supervise.
const SupervisorCommand = "supervise"

// controlDescriptor is the supervisor's socket to the bridge. Over it come one
// order, and go one byte with each listener, one for "ready", and the exit code.
const controlDescriptor = 3

type order struct {
	Args, Env []string
	Dir       string
	Ports     []int
	Bridge    int
}

// Supervise is the first process of a sandbox. It hands the bridge listeners on
// the sandbox's loopback, so no socket of the host is mounted and nothing is
// relayed. It then runs the command, and takes every process down with it when
// that ends or the bridge's end of the socket closes, as it does on kill -9.
func Supervise() error {
	control, err := unixConn(os.NewFile(controlDescriptor, "control"))
	if err != nil {
		return fmt.Errorf("only a bridge starts this command: %w", err)
	}
	var order order
	if err := json.UnmarshalDecode(jsontext.NewDecoder(control), &order); err != nil {
		return err
	}
	if err := withholdDescriptors(); err != nil {
		return err
	}
	sweep, err := takeCharge(order.Bridge)
	if err != nil {
		return err
	}
	// Caught, not ignored: the command would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	for _, port := range order.Ports {
		if err := sendListener(control, port); err != nil {
			return err
		}
	}
	if _, err := control.Write([]byte{0}); err != nil {
		return err
	}
	defer sweep()
	ended := make(chan int, 2)
	go func() { ended <- order.run() }()
	go func() {
		_, _ = io.Copy(io.Discard, control)
		ended <- ExitKilled
	}()
	_, _ = control.Write([]byte{byte(<-ended)})
	return nil
}

// withholdDescriptors keeps from the command whatever the bridge's own caller
// left open: a descriptor works wherever it leads, sandbox or not.
func withholdDescriptors() error {
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	for _, name := range names {
		if descriptor, _ := strconv.Atoi(name); descriptor > syscall.Stderr {
			syscall.CloseOnExec(descriptor)
		}
	}
	return err
}

func sendListener(control *net.UnixConn, port int) error {
	listener, err := net.ListenTCP("tcp4", loopback(port))
	if err != nil {
		return err
	}
	defer listener.Close()
	file, err := listener.File()
	if err != nil {
		return err
	}
	defer file.Close()
	_, _, err = control.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(file.Fd())), nil)
	return err
}

// run returns the command's exit code as a shell would, and reaps orphans meanwhile.
func (o order) run() int {
	command, err := o.start()
	if err != nil {
		fmt.Fprintln(os.Stderr, "kaiwu:", err)
		return 127
	}
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return ExitKilled
		case pid == command && status.Signaled():
			return 128 + int(status.Signal())
		case pid == command:
			return status.ExitStatus()
		}
	}
}

func (o order) start() (pid int, err error) {
	for _, variable := range o.Env {
		if path, found := strings.CutPrefix(variable, "PATH="); found {
			_ = os.Setenv("PATH", path)
		}
	}
	if err := os.Chdir(o.Dir); err != nil {
		return 0, err
	}
	command := exec.Command(o.Args[0], o.Args[1:]...)
	command.Env = append([]string{"PWD=" + o.Dir}, o.Env...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return 0, err
	}
	return command.Process.Pid, nil
}
