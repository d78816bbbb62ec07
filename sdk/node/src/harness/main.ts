/** The process that `mockyard run` starts. */

const OLDEST_NODE = 26;

if (parseInt(process.versions.node) < OLDEST_NODE) {
  console.error(`Node ${process.versions.node} is too old. Install ${OLDEST_NODE}, or name it in MOCKYARD_NODE.`);
  process.exit(2);
}
const path = process.env.MOCKYARD_HARNESS_SOCKET;
if (!path) {
  console.error("This program is started by `mockyard run`, which sets MOCKYARD_HARNESS_SOCKET.");
  process.exit(2);
}
// So that no child process takes itself for the harness.
delete process.env.MOCKYARD_HARNESS_SOCKET;

// Only now, since an older Node cannot load them.
const { Channel } = await import("./channel.js");
const { serve } = await import("./server.js");
void serve(new Channel(path));
