package embedded

import (
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"testing"
)

// This test runs alone, so that no other opens or closes sockets under it.
func TestEveryListenerIsOnLoopback(t *testing.T) {
	before := listeners(t)
	s, _ := start(t, Options{Dir: t.TempDir()})
	startUI(t, s)

	var added []netip.AddrPort
	for address := range listeners(t) {
		if !before[address] {
			added = append(added, address)
		}
	}
	if len(added) != 5 {
		t.Errorf("listening on %v, want four services and the UI", added)
	}
	for _, address := range added {
		if !address.Addr().IsLoopback() {
			t.Errorf("listening on %v", address)
		}
	}
}

// listeners returns where this process takes TCP connections.
func listeners(t *testing.T) map[netip.AddrPort]bool {
	t.Helper()
	descriptors, err := os.ReadDir("/proc/self/fd")
	must(t, err)

	found := map[netip.AddrPort]bool{}
	for _, descriptor := range descriptors {
		fd, err := strconv.Atoi(descriptor.Name())
		must(t, err)
		if on, err := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_ACCEPTCONN); err != nil || on == 0 {
			continue
		}
		name, _ := syscall.Getsockname(fd) // nil if it has just been closed
		switch name := name.(type) {
		case *syscall.SockaddrInet4:
			found[netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))] = true
		case *syscall.SockaddrInet6:
			found[netip.AddrPortFrom(netip.AddrFrom16(name.Addr), uint16(name.Port))] = true
		}
	}
	return found
}
