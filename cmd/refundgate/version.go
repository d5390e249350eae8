package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by `make dist`. Otherwise it is the one that Go recorded.
var version string

type versionCommand struct{}

func (versionCommand) Run() error {
	recorded := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = cmp.Or(info.Main.Version, recorded)
	}
	_, err := fmt.Println("refundgate", cmp.Or(version, recorded), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	return err
}
