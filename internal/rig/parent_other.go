//go:build !linux

package rig

import "syscall"

// diesWithParent asks for nothing: only Linux offers it.
func diesWithParent() *syscall.SysProcAttr { return nil }
