package upstream

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/transport"
	"github.com/refundgate/refundgate/policies/secrets"
)

const (
	// exitWithin is how long a program may outlive its input before it is killed.
	exitWithin = 2 * time.Second
	keptStderr = 4 << 10
)

// Command is a program that serves MCP on its standard input and output.
type Command struct {
	Args    []string
	Dir     string
	Env     []string // all that it gets: nothing of the gate's own is passed on
	Secrets []string // the values among Env that are secret
}

// OverStdio returns a client that starts a program when it needs one.
func OverStdio(command Command, timeout time.Duration) *Client {
	c := newClient(timeout, command.Secrets...)
	var started time.Time
	c.transport = func() (mcp.Transport, error) {
		select {
		case <-time.After(time.Until(started.Add(restartAfter))):
		case <-c.life.Done():
			return nil, c.life.Err()
		}
		started = time.Now()
		return start(c.life, command, &c.running)
	}
	return c
}

// program is one run of a [Command].
type program struct {
	mcp.IOTransport
	stderr  head
	secrets []string
	ended   chan struct{}
	stop    context.CancelFunc
}

func start(life context.Context, command Command, running *sync.WaitGroup) (mcp.Transport, error) {
	p := &program{secrets: command.Secrets, ended: make(chan struct{})}
	life, p.stop = context.WithCancel(life)
	cmd := exec.CommandContext(life, command.Args[0], command.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = command.Dir, append([]string{}, command.Env...), &p.stderr // a nil Env would inherit
	stdin, err := cmd.StdinPipe()
	if err != nil {
		p.stop()
		return nil, err
	}
	stdout, output := io.Pipe()
	cmd.Stdout, cmd.Cancel, cmd.WaitDelay = output, stdin.Close, exitWithin
	p.IOTransport = mcp.IOTransport{Reader: stdout, Writer: input{stdin, p.stop}, MaxLineLength: transport.MaxBodyBytes}

	started := make(chan error)
	running.Go(func() {
		runtime.LockOSThread() // a program is tied to the thread that started it
		defer runtime.UnlockOSThread()
		defer close(p.ended)
		defer p.stop()
		defer output.Close()
		err := startTied(cmd)
		if started <- err; err == nil {
			_ = cmd.Wait() // the connection reports it
			killChildren(cmd)
		}
	})
	if err := <-started; err != nil {
		return nil, &providers.Failure{Phrase: "could not be started", Detail: err.Error()}
	}
	return p, nil
}

// lastWords ends a program that never answered, and says what it wrote instead.
func (p *program) lastWords() error {
	p.stop()
	<-p.ended
	if len(p.stderr) == 0 {
		return nil
	}
	return errors.New("it wrote: " + providers.Excerpt(secrets.Remove(string(p.stderr), p.secrets...)))
}

// input is a program's standard input. Closing it asks the program to end, as
// MCP has it, and starts the count to its kill.
type input struct {
	io.Writer
	stop context.CancelFunc
}

func (i input) Close() error {
	i.stop()
	return nil
}

// head keeps the start of what is written to it. The rest is dropped rather than
// logged, since a server may print the calls that it gets.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), keptStderr-len(*h))]...)
	return len(p), nil
}
