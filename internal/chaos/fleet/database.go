package fleet

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// Database is a schema of its own on a PostgreSQL server, and a proxy through
// which the gate reaches it. Faults hit the proxy, never the server.
type Database struct {
	URL string // passes the proxy by

	proxied  string
	server   string
	schema   string
	listener net.Listener

	commitsToLose, commitsLost atomic.Int32

	mu    sync.Mutex
	line  context.Context // ends when the line is cut
	sever context.CancelFunc
}

func openDatabase(ctx context.Context, server string) (*Database, error) {
	u, err := url.Parse(server)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("the database URL is not of the form postgres://user@host:5432/name")
	}
	d := &Database{server: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5432")), schema: "chaos_" + strings.ToLower(rand.Text())}
	query := u.Query()
	query.Set("search_path", d.schema)
	u.RawQuery = query.Encode()
	d.URL = u.String()
	if d.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	u.Host = d.listener.Addr().String()
	d.proxied = u.String()
	if err := d.execute(ctx, "CREATE SCHEMA "+d.schema); err != nil {
		return nil, errors.Join(err, d.listener.Close())
	}
	d.Mend()
	go d.accept()
	return d, nil
}

func (d *Database) execute(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, d.URL)
	if err != nil {
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

func (d *Database) close(keep bool) error {
	d.Cut()
	if err := d.listener.Close(); err != nil || keep {
		return err
	}
	return d.execute(context.Background(), "DROP SCHEMA "+d.schema+" CASCADE")
}

// Cut drops every connection, and each new one until [Database.Mend].
func (d *Database) Cut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sever()
}

// Mend lets connections through.
func (d *Database) Mend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.line, d.sever = context.WithCancel(context.Background())
}

// LoseCommits has the next n transactions commit without their process hearing
// of it. It cannot see commits inside TLS.
func (d *Database) LoseCommits(n int) { d.commitsToLose.Store(int32(n)) }

// CommitsLost is how often that has happened.
func (d *Database) CommitsLost() int { return int(d.commitsLost.Load()) }

func (d *Database) accept() {
	for {
		client, err := d.listener.Accept()
		if err != nil {
			return
		}
		d.mu.Lock()
		go d.carry(d.line, client)
		d.mu.Unlock()
	}
}

func (d *Database) carry(line context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(line, "tcp", d.server)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(line, func() { _ = client.Close() })()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, err := client.Read(buffer)
		if bytes.HasSuffix(buffer[:n], commit) && d.commitsToLose.Add(-1) >= 0 {
			d.commitsLost.Add(1)
			_ = client.Close()
		}
		if _, failed := server.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}

// commit is the message with which pgx ends a transaction.
var commit = []byte("Q\x00\x00\x00\x0bcommit\x00")
