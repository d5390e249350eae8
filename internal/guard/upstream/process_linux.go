package upstream

import (
	"os/exec"
	"syscall"
)

// startTied starts a program that the kernel kills if the gate dies. In a group
// of its own, it is spared the Ctrl-C that has the gate finish its calls.
func startTied(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return cmd.Start()
}

// killChildren ends what a launcher such as npx has left behind.
func killChildren(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
