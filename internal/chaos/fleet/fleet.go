// Package fleet runs the gate's processes for a fault run, in either set-up.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store"
)

// Role is what a process does.
type Role string

// The roles.
const (
	Everything Role = "gate" // the embedded set-up's one process
	API        Role = "api"
	UI         Role = "ui"
	Worker     Role = "worker"
	Payout     Role = "payout"
	Temporal   Role = "temporal"
)

const processesARole = 2

// Options describe a fleet.
type Options struct {
	Site     rig.Site
	Tenants  string // the value of the configuration's key, in YAML
	Postgres string // a server's URL, for the cluster set-up; empty for the embedded one
	Fail     func(error)
}

// Fleet is the processes of one gate.
type Fleet struct {
	Nodes    []*Node
	Temporal string    // the server's address
	Database *Database // nil in the embedded set-up
	// Admin runs commands, and Store reads the audit log. No cut reaches either.
	Admin rig.Site
	Store *store.Store
}

// Prepare creates the store and the configurations, and starts nothing.
func Prepare(ctx context.Context, o Options) (f *Fleet, err error) {
	f = &Fleet{Temporal: rig.FreeAddress(), Admin: o.Site}
	if o.Postgres == "" {
		err = f.prepareEmbedded(ctx, o)
	} else {
		err = f.prepareCluster(ctx, o)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close(false))
	}
	return f, nil
}

func (f *Fleet) prepareEmbedded(ctx context.Context, o Options) (err error) {
	config := fmt.Sprintf("data_dir: .\ntemporal: {listen: %q}\ntenants: %s\n", f.Temporal, o.Tenants)
	if err := errors.Join(o.Site.Write("refundgate.yaml", config), f.add(o, string(Everything), Everything, config)); err != nil {
		return err
	}
	f.Store, err = store.OpenSQLite(ctx, filepath.Join(o.Site.Dir, "refundgate.db"))
	return err
}

// prepareCluster takes for its Temporal server one more gate, which has data of
// its own, runs no worker and is never called.
func (f *Fleet) prepareCluster(ctx context.Context, o Options) (err error) {
	if f.Database, err = openDatabase(ctx, o.Postgres); err != nil {
		return err
	}
	f.Admin.Env = slices.Concat(o.Site.Env, []string{"DATABASE_URL=" + f.Database.URL})
	o.Site.Env = slices.Concat(o.Site.Env, []string{"DATABASE_URL=" + f.Database.proxied})
	host := fmt.Sprintf("data_dir: temporal\ntemporal: {listen: %q}\ntenants: {idle: {orders: {kind: sandbox}, payments: {kind: sandbox}}}\n", f.Temporal)
	config := fmt.Sprintf("database: {url_env: DATABASE_URL}\ntemporal: {address: %q}\ntenants: %s\n", f.Temporal, o.Tenants)
	err = errors.Join(o.Site.Write("refundgate.yaml", config), f.add(o, string(Temporal), Temporal, host, "--roles", string(API)))
	for _, role := range []Role{API, UI, Worker, Payout} {
		for i := range processesARole {
			err = errors.Join(err, f.add(o, fmt.Sprintf("%s-%d", role, i+1), role, config, "--roles", string(role)))
		}
	}
	if err == nil {
		f.Store, err = store.OpenPostgres(ctx, f.Database.URL)
	}
	return err
}

func (f *Fleet) add(o Options, name string, role Role, config string, args ...string) error {
	n := &Node{
		Name: name, Role: role, address: rig.FreeAddress(), site: o.Site, fail: o.Fail,
		args: append([]string{"serve", "--config", name + ".yaml"}, args...),
	}
	f.Nodes = append(f.Nodes, n)
	return o.Site.Write(name+".yaml", fmt.Sprintf("listen: %s\n%s", n.address, config))
}

// Serving lists the processes that do a role's work.
func (f *Fleet) Serving(role Role) []*Node {
	return slices.DeleteFunc(slices.Clone(f.Nodes), func(n *Node) bool { return n.Role != role && n.Role != Everything })
}

// Caller calls any one process of a role, up or not, as a blind balancer would.
func (f *Fleet) Caller(role Role, bearer string) rig.Caller {
	nodes := f.Serving(role)
	return rig.Caller{URL: nodes[rand.IntN(len(nodes))].url(), Bearer: bearer}
}

// Start starts processes side by side, and returns once all are ready.
func Start(ctx context.Context, nodes []*Node) error {
	var starts errgroup.Group
	for _, n := range nodes {
		starts.Go(func() error { return n.Start(ctx) })
	}
	return starts.Wait()
}

// Close kills every process, and drops the schema unless it is to be kept.
func (f *Fleet) Close(keep bool) (err error) {
	for _, n := range f.Nodes {
		n.Kill()
	}
	if f.Store != nil {
		err = f.Store.Close()
	}
	if f.Database != nil {
		err = errors.Join(err, f.Database.close(keep))
	}
	return err
}

// Schema names the database's schema, for whoever looks into a failed run.
func (d *Database) Schema() string { return d.schema }
