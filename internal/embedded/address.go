package embedded

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/testing/freeport"
)

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// hosts gives the address of each of Temporal's services.
type hosts map[primitives.ServiceName]netip.AddrPort

func newHosts(frontend netip.AddrPort) hosts {
	return hosts{
		primitives.FrontendService: frontend,
		primitives.HistoryService:  freeAddress(localhost),
		primitives.MatchingService: freeAddress(localhost),
		primitives.WorkerService:   freeAddress(localhost),
	}
}

// parseLoopback resolves no names, so nothing outside can change what it accepts.
func parseLoopback(listen string) (netip.AddrPort, error) {
	literal := listen
	if port, ok := strings.CutPrefix(listen, "localhost:"); ok {
		literal = net.JoinHostPort(localhost.String(), port)
	}
	address, err := netip.ParseAddrPort(literal)
	if err != nil || !address.Addr().IsLoopback() {
		return netip.AddrPort{}, fmt.Errorf(
			"embedded Temporal cannot listen on %q: it has no authentication, so give it a loopback address and a port, such as 127.0.0.1:7233", listen)
	}
	return address, nil
}

// claim turns port 0 into a free port, and checks that any other is free.
func claim(ctx context.Context, address netip.AddrPort) (netip.AddrPort, error) {
	if address.Port() == 0 {
		address = freeAddress(address.Addr())
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("embedded Temporal needs another address: %w", err)
	}
	return address, listener.Close()
}

// freeAddress finds a port for a server that takes a number, not a listener. On
// Linux the port is left in TIME_WAIT, where we can bind it but the kernel
// offers it to nobody else for a minute, so gates that start together do not collide.
func freeAddress(ip netip.Addr) netip.AddrPort {
	return netip.AddrPortFrom(ip, uint16(freeport.MustGetFreePort()))
}
