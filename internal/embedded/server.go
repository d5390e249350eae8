// Package embedded runs a Temporal server and its UI inside this process, on
// SQLite files, so that a gate on one machine needs nothing installed beside it.
// Everything listens on loopback and nothing calls out.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
)

const lockFile = "temporal.lock"

// Options says where a Server keeps its files and where it listens.
type Options struct {
	// Dir is the data directory. It must exist.
	Dir string
	// Listen is the frontend's host:port. The host is "localhost" or a loopback
	// address, and port 0 picks a free one.
	Listen string
	// Logger gets the server's errors. Nil discards them.
	Logger *zap.Logger
	// SearchAttributes names the keyword attributes that the namespace must
	// have. Those of earlier starts are kept, and there is room for ten in all.
	SearchAttributes []string
}

// Server is a running Temporal server with the one namespace "default".
type Server struct {
	address string
	close   func() error
}

// Start returns once the server takes workflow starts. The context bounds that
// wait only; the server runs until Close.
//
// Files made for another version of Temporal are set aside, and the server
// starts empty: their histories are gone from it, and the caller must start
// again whatever was still running.
func Start(ctx context.Context, o Options) (_ *Server, err error) {
	if o.Logger == nil {
		o.Logger = zap.NewNop()
	}
	frontend, err := parseLoopback(o.Listen)
	if err != nil {
		return nil, err
	}
	lock, err := lockDir(o.Dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, lock.Unlock())
		}
	}()

	stores, err := prepareStores(ctx, o.Dir, o.Logger)
	if err != nil {
		return nil, err
	}
	if err := prepareNamespace(ctx, stores.executions, o.SearchAttributes); err != nil {
		return nil, err
	}
	if frontend, err = claim(ctx, frontend); err != nil {
		return nil, err
	}
	stop, err := launch(stores, newHosts(frontend), newServerLog(o.Logger))
	if err != nil {
		return nil, fmt.Errorf("start Temporal: %w", err)
	}
	if err := awaitReady(ctx, frontend.String()); err != nil {
		return nil, errors.Join(fmt.Errorf("wait for Temporal: %w", err), stop())
	}
	return &Server{
		address: frontend.String(),
		close:   sync.OnceValue(func() error { return errors.Join(stop(), lock.Unlock()) }),
	}, nil
}

// Address returns the host:port that clients dial.
func (s *Server) Address() string { return s.address }

// Close stops the server and frees its directory. It may be called again.
func (s *Server) Close() error { return s.close() }

// lockDir keeps a second server off these files, which Temporal would let two
// fight over. The kernel drops the lock when its holder dies.
func lockDir(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock the data directory: %w", err)
	case !locked:
		return nil, fmt.Errorf("another gate is running Temporal in %s: stop it, or use another data directory", dir)
	}
	return lock, nil
}

func launch(s stores, h hosts, logs *serverLog) (stop func() error, err error) {
	running, endCalls := context.WithCancel(context.Background())
	options := append(serverOptions(s, h, logs.logger),
		temporal.WithChainedFrontendGrpcInterceptors(endCallsWith(running)))

	var server temporal.Server
	err = logs.catchFatal(func() (err error) {
		server, err = temporal.NewServer(options...)
		return err
	})
	if err != nil {
		endCalls()
		return nil, err
	}
	stop = func() error {
		logs.mute()
		endCalls()
		return server.Stop()
	}
	if err := server.Start(); err != nil {
		return nil, errors.Join(err, stop())
	}
	return stop, nil
}
