package fleet

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/refundgate/refundgate/internal/rig"
)

// Node is one process, over all its lives.
type Node struct {
	Name string
	Role Role

	address string
	site    rig.Site
	args    []string
	fail    func(error)
	frozen  atomic.Bool

	mu      sync.Mutex
	process *rig.Process // nil while it is meant to be down
}

// startTries covers a start while the database is cut, which the gate refuses.
const startTries = 60

// Start runs the process until ctx ends, as a supervisor would, and returns
// once it is ready. If it then exits by itself, the fleet fails.
func (n *Node) Start(ctx context.Context) (err error) {
	for range startTries {
		var p *rig.Process
		if p, err = n.launch(ctx); err != nil {
			return err
		}
		if err = p.Ready(ctx, n.url()); err == nil {
			go n.watch(ctx, p)
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second / 2):
		}
	}
	return fmt.Errorf("%s does not start: %w", n.Name, err)
}

func (n *Node) url() string { return "http://" + n.address }

func (n *Node) launch(ctx context.Context) (_ *rig.Process, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.process, err = n.site.Start(ctx, n.Name+".log", n.args...)
	return n.process, err
}

func (n *Node) current() *rig.Process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process
}

func (n *Node) watch(ctx context.Context, p *rig.Process) {
	if <-p.Ended(); n.current() == p && ctx.Err() == nil {
		n.fail(fmt.Errorf("%s exited by itself; see %[1]s.log", n.Name))
	}
}

// Kill is kill -9, which ends a frozen process too.
func (n *Node) Kill() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process != nil {
		n.process.Kill()
		n.process = nil
	}
}

// Freeze stops the process in its tracks until thaw is called. It reports false
// if the process is down.
func (n *Node) Freeze() (thaw func(), ok bool) {
	p := n.current()
	if p == nil {
		return nil, false
	}
	n.frozen.Store(true)
	p.Signal(syscall.SIGSTOP)
	return func() { p.Signal(syscall.SIGCONT); n.frozen.Store(false) }, true
}

// Frozen reports whether the process is between Freeze and its thaw.
func (n *Node) Frozen() bool { return n.frozen.Load() }
