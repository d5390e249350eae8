//go:build !linux

package upstream

import "os/exec"

// startTied has only the pipes to tie with here: if the gate dies, the program's
// input closes, which tells an MCP server to end.
func startTied(cmd *exec.Cmd) error { return cmd.Start() }

func killChildren(*exec.Cmd) {}
