/** The process that `mockyard run` starts. */

import { Channel } from "./channel.js";
import { serve } from "./server.js";

const path = process.env.MOCKYARD_HARNESS_SOCKET;
if (!path) {
  console.error("This program is started by `mockyard run`, which sets MOCKYARD_HARNESS_SOCKET.");
  process.exit(2);
}
// So that no child process takes itself for the harness.
delete process.env.MOCKYARD_HARNESS_SOCKET;

void serve(new Channel(path));
