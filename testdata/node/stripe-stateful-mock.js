// Serves stripe-stateful-mock on a free loopback port, and prints its address.
// The package's own command would listen on every interface.
import mock from "stripe-stateful-mock";

const server = mock.createExpressApp().listen(0, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}`);
});

// Standard input closes when the test ends, however it ends.
process.stdin.on("end", () => process.exit()).resume();
