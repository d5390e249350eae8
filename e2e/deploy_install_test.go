package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

var install = flag.Bool("install", false, "also install the binary as users do, which compiles it afresh")

const repository = "github.com/refundgate/refundgate"

func TestInstalledFromAnArchive(t *testing.T) {
	dir, platform := installDir(t), runtime.GOOS+"_"+runtime.GOARCH
	archive := "refundgate_v0.0.0-check_" + platform
	execute(t, "..", nil, "make", "dist", "DIST="+dir, "VERSION=v0.0.0-check", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	execute(t, dir, nil, "shasum", "-a", "256", "--check", "SHA256SUMS")
	execute(t, dir, nil, "tar", "-xzf", archive+".tar.gz")

	expectWorks(t, filepath.Join(dir, archive, "refundgate"), "v0.0.0-check")
}

// It installs the last commit, not the files as they are now.
func TestInstalledByGoFromAGitURL(t *testing.T) {
	dir := installDir(t)
	commit := execute(t, "..", nil, "git", "rev-parse", "HEAD")
	execute(t, "..", nil, "git", "init", "--quiet", "--bare", "--initial-branch", "main", dir+"/origin.git")
	execute(t, "..", nil, "git", "push", "--quiet", dir+"/origin.git", "HEAD:refs/heads/main")
	execute(t, dir, []string{
		"GOBIN=" + dir, "GOPRIVATE=" + repository, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + dir + "/origin.git.insteadOf", "GIT_CONFIG_VALUE_0=https://" + repository,
	}, "go", "install", repository+"/cmd/refundgate@"+commit)

	expectWorks(t, dir+"/refundgate", commit[:12])
}

func installDir(t *testing.T) string {
	if !*install {
		t.Skip("run by make installcheck")
	}
	return t.TempDir()
}

func execute(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// expectWorks follows docs/install.md in an empty folder, on ports that are free.
func expectWorks(t *testing.T, program, version string) {
	listen := rig.FreeAddress()
	g := &gate{t: t, Site: rig.Site{Binary: program, Dir: t.TempDir()}, URL: "http://" + listen, tokens: map[string]rig.Caller{}}
	g.check(holds(g.run("version"), version))
	g.run("init")
	written := string(must(os.ReadFile(g.Dir + "/refundgate.yaml"))(t))
	g.check(g.Write("refundgate.yaml", strings.NewReplacer("127.0.0.1:8080", listen, "127.0.0.1:7233", rig.FreeAddress()).Replace(written)))
	g.App = rig.Caller{URL: g.URL, Bearer: g.run("app", "add", "support")}
	g.serve()

	r := g.submit(ask("A123", "50.00 USD"))
	g.check(holds(g.page(g.signIn("dana"), "/reviews/"+string(r.ID)), "Headphones"))
	g.approve(r, "dana")

	g.await(r, refund.Succeeded)
	if ledger := g.run("sandbox", "ledger"); strings.Count(ledger, "A123") != 1 || !strings.Contains(ledger, "50.00 USD") {
		t.Errorf("the sandbox's ledger is\n%s", ledger)
	}
	g.check(g.Process.Stop())
	g.run("audit", "verify")
}
