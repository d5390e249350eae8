// Ask Refundgate to refund one item through its MCP tools, and wait for the outcome.
//
//   npm install @modelcontextprotocol/sdk tsx
//   REFUNDGATE_KEY=... npx tsx refund.mts CUSTOMER ORDER ITEM
//
// In a real agent, the model chooses the tool calls that this file spells out.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

interface Session { id: string; token: string }
interface Order { id: string; refundable: string; currency: string }
interface Eligibility { route: "auto" | "confirm" | "review" | "deny"; next_step: string }
interface Refund {
  id: string;
  status: string;
  final: boolean;
  amount: string; // an exact decimal: never make a number of it
  currency: string;
  next_step: string;
  receipt: { id: string } | null;
}

const url: string = process.env.REFUNDGATE_URL ?? "http://127.0.0.1:8080";

/** Makes a call that only your backend may make, with the app key. */
async function host(method: "POST" | "PATCH", path: string, body: object): Promise<Session> {
  const response = await fetch(new URL(path, url), {
    method,
    headers: { Authorization: `Bearer ${process.env.REFUNDGATE_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Session;
}

/** Connects the model's side, which holds the session's token and nothing else. */
async function connect(token: string): Promise<Client> {
  const model = new Client({ name: "support-agent", version: "1" });
  const requestInit: RequestInit = { headers: { Authorization: `Bearer ${token}` } };
  await model.connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit }));
  return model;
}

async function showTools(model: Client): Promise<void> {
  const { tools } = await model.listTools();
  console.log("tools:", tools.map((tool) => tool.name).join(" "));
}

async function use<T>(model: Client, name: string, args: Record<string, unknown>): Promise<T> {
  const result = await model.callTool({ name, arguments: args });
  if (result.isError) throw new Error(JSON.stringify(result.content));
  return result.structuredContent as T;
}

async function refund(model: Client, session: Session, orderId: string, item: string): Promise<Refund> {
  await showTools(model);
  const order = await use<Order>(model, "get_order", { order_id: orderId });
  console.log("refundable:", order.refundable, order.currency);
  const ask = { order_id: order.id, items: [{ id: item, quantity: 1 }], reason: "damaged" };
  const { route, next_step } = await use<Eligibility>(model, "check_refund", ask);
  console.log("route:", route);
  if (route === "deny") throw new Error(next_step);

  // The customer has said that they want it, so the backend lets the model ask.
  await host("PATCH", `/v1/sessions/${session.id}`, { stage: "request" });
  await showTools(model);
  let request = await use<Refund>(model, "request_refund", ask);
  console.log(`${request.status}: ${request.next_step}`);

  // The session lasts an hour. For longer waits, use a webhook or the app key.
  while (!request.final) request = await use<Refund>(model, "get_refund", { id: request.id, wait: "25s" });
  return request;
}

const [customer, orderId, item] = process.argv.slice(2);
if (!customer || !orderId || !item) throw new Error("usage: refund.mts CUSTOMER ORDER ITEM");
const session: Session = await host("POST", "/v1/sessions", { customer_id: customer, stage: "consult" });
const model: Client = await connect(session.token);
const outcome: Refund = await refund(model, session, orderId, item).finally(() => model.close());
if (outcome.status !== "succeeded") throw new Error(`${outcome.status}: ${outcome.next_step}`);
console.log(`receipt: ${outcome.receipt?.id} for ${outcome.amount} ${outcome.currency}`);
