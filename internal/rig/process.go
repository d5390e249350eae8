// Package rig runs the built binary as real processes on loopback, and calls it
// as its users would. The end-to-end tests, the fault harness and the benchmark
// share it.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Site is a folder in which the binary runs, with one environment.
type Site struct {
	Binary string
	Dir    string
	Env    []string // beside this process's own
}

// Command prepares the binary to run in the site.
func (s Site) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Binary, args...)
	cmd.Dir, cmd.Env = s.Dir, append(os.Environ(), s.Env...)
	return cmd
}

// Run runs a command to its end and returns its standard output, trimmed. The
// error of one that fails holds its standard error.
func (s Site) Run(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := s.Command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("refundgate %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), err
}

// Write saves a file in the site.
func (s Site) Write(name, text string) error {
	return os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600)
}

// Process is a running command.
type Process struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
	err   error
}

// Start runs a command in the background, appending its output to a file in the
// site. The process is killed when ctx ends.
func (s Site) Start(ctx context.Context, logName string, args ...string) (*Process, error) {
	p := &Process{cmd: s.Command(ctx, args...), log: filepath.Join(s.Dir, logName), ended: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = log, log, diesWithParent()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ended is closed once the process has exited.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Signal sends the process a signal, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Stop asks the process to drain, and returns how it exited.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	<-p.ended
	return p.err
}

// Output is all that has been written to the process's log file.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Ready waits until the process's /readyz at url answers 200.
func (p *Process) Ready(ctx context.Context, url string) error {
	for {
		reply, err := Caller{URL: url}.Do(ctx, http.MethodGet, "/readyz", nil)
		if err == nil && reply.Status == http.StatusOK {
			return nil
		}
		select {
		case <-p.ended:
			return fmt.Errorf("the process ended before it was ready: %w\n%s", cmp.Or(p.err, errors.New("exit status 0")), p.Output())
		case <-ctx.Done():
			return fmt.Errorf("the process was not ready in time: %w\n%s", ctx.Err(), p.Output())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

var handedOut sync.Map

// FreeAddress returns a loopback address that nothing listens on. Its port is
// below the range that the system hands out by itself, so it stays free while
// its process is down.
func FreeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 10_000+rand.IntN(22_000))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}
