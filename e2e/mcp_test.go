package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store/storetest"
)

// withNode is a site where the official TypeScript MCP client is installed.
func (g *gate) withNode() rig.Site {
	g.t.Helper()
	node, modules := g.program("node"), must(filepath.Abs("../testdata/node/node_modules"))(g.t)
	if _, err := os.Stat(filepath.Join(modules, "@modelcontextprotocol/sdk")); err != nil {
		storetest.Missing(g.t, "`npm ci` in testdata/node")
	}
	g.check(os.Symlink(modules, filepath.Join(g.Dir, "node_modules")))
	return node
}

// That client also holds each result to its tool's output schema.
func TestTheTypeScriptClientConsultsRequestsAndGetsAReceipt(t *testing.T) {
	g := prepare(t)
	node := g.withNode()
	g.check(g.Write("refund.mts", string(must(os.ReadFile("../examples/typescript/refund.mts"))(t))))
	if out, err := node.Run(t.Context(), "node_modules/.bin/tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node", "refund.mts"); err != nil {
		t.Fatal(out, err)
	}
	g.serve()

	output := g.runExample(node, "--import", "tsx", "refund.mts", "u7", "A123", "i1")

	g.check(mentions(output, "tools: get_order check_refund get_refund\n", "tools: get_order check_refund get_refund request_refund cancel_refund\n"))
}

const desktopClient = `
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, token] = process.argv.slice(2);
const client = new Client({ name: "desktop", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: { REFUNDGATE_SESSION_TOKEN: token } }));
console.log(client.getInstructions(), (await client.listTools()).tools.length, "tools");
const use = (name, args) => client.callTool({ name, arguments: args });

const foreign = await use("get_order", { order_id: "B456" });
console.log(foreign.isError, JSON.parse(foreign.content[0].text).code);
const ask = { order_id: "A123", amount: "50.00", currency: "USD", reason: "damaged" };
const { id } = (await use("request_refund", ask)).structuredContent;
console.log((await use("get_refund", { id, wait: "50s" })).structuredContent.status);
console.log("repeat:", (await use("request_refund", ask)).structuredContent.id === id);
await client.close();
`

func TestADesktopClientReachesTheGateOverStdio(t *testing.T) {
	g := prepare(t)
	node := g.withNode()
	g.check(g.Write("desktop.mjs", desktopClient))
	g.publish(autoPolicy)
	g.serve()
	token := g.run("session", "open", "u7", "--stage", "request", "--key", g.App.Bearer)

	output := must(node.Run(t.Context(), "desktop.mjs", binary, token))(t)

	g.check(mentions(output, "You can ask for a refund", "5 tools", "true order_not_found", "\nsucceeded", "repeat: true"))
	g.expectPaid("50.00 USD")
	g.Env = append(g.Env, "REFUNDGATE_SESSION_TOKEN="+g.App.Bearer)
	g.expectExit(1, "session_required", "mcp")
}
