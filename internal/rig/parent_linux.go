package rig

import "syscall"

// diesWithParent leaves no process behind even if this one is killed.
func diesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
