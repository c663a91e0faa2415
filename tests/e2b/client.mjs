// Uses a server through E2B's JavaScript client.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";

const e2b = createRequire(`${process.env.CLIENTS}/`)("e2b");
const { Sandbox } = e2b;
const forever = { background: true, timeoutMs: 0 };

async function commands({ commands, pty }) {
  const done = await commands.run("echo $USER $PWD $A; echo oops >&2");
  assert.deepEqual([done.stdout, done.stderr], ["user /home/user 1\n", "oops\n"]);
  await assert.rejects(commands.run("exit $(id -u | wc -c)", { user: "root" }), { exitCode: 2 });
  await assert.rejects(commands.run("sleep 999", { timeoutMs: 1000 }), e2b.TimeoutError);

  const first = await commands.run("cat", { ...forever, stdin: true });
  await first.disconnect();
  const cat = await commands.connect(first.pid, { timeoutMs: 0 });
  await commands.sendStdin(cat.pid, "one ");
  const input = commands.streamInput(cat.pid);
  await input.send("two");
  await input.close();
  await commands.closeStdin(cat.pid);
  assert.equal((await cat.wait()).stdout, "one two");

  let screen = "";
  const onData = (bytes) => (screen += Buffer.from(bytes));
  const shell = await pty.create({ rows: 10, cols: 50, onData, timeoutMs: 0 });
  await pty.sendInput(shell.pid, Buffer.from("stty size; exit\n"));
  await shell.wait();
  assert.match(screen, /10 50/);
}

async function files(sandbox) {
  const { files } = sandbox;
  const noise = randomBytes(200_000);
  const odd = 'd/a "b" é';
  await files.write([{ path: odd, data: new Blob([noise]) }, { path: "d/empty", data: "" }]);
  assert.deepEqual(Buffer.from(await files.read(odd, { format: "bytes" })), noise);
  assert.equal(await files.read("d/empty"), "");
  await assert.rejects(files.read("missing"), e2b.FileNotFoundError);

  const { promise, resolve } = Promise.withResolvers();
  const watcher = await files.watchDir("d", resolve, { timeoutMs: 0 });
  await files.write("d/new", new Blob(["streamed"]).stream(), { gzip: true });
  assert.equal((await promise).name, "new");
  await watcher.stop();
  assert.deepEqual((await files.list("d")).map((each) => each.size), [noise.length, 0, 8]);
  assert.equal(await (await fetch(await sandbox.downloadUrl("d/new"))).text(), "streamed");
}

async function lifecycle(sandbox) {
  const { pid } = await sandbox.commands.run("sleep 999", forever);
  await sandbox.pause();
  assert.equal((await sandbox.getInfo()).state, "paused");
  await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 3_000_000 });
  const [fork] = await sandbox.fork({ timeoutMs: 3_000_000 });
  assert.equal(await fork.commands.kill(pid), true);
  assert.notEqual((await fork.commands.run("curl -s one.test; true")).stdout, "page");
  const found = await Sandbox.list({ query: { metadata: { "a b": "é&=" } } }).nextItems();
  assert.deepEqual(found.map((each) => each.sandboxId), [fork.sandboxId, sandbox.sandboxId]);
  await fork.kill();

  const sleeper = await sandbox.commands.connect(pid, { timeoutMs: 0 });
  await sandbox.kill();
  await assert.rejects(sleeper.wait(), e2b.TimeoutError);
  assert.equal(await sandbox.isRunning(), false);
}

await assert.rejects(Sandbox.create({ apiKey: `e2b_${"0".repeat(40)}` }), e2b.AuthenticationError);
await assert.rejects(Sandbox.create("missing"), /not found/);
const sandbox = await Sandbox.create({
  envs: { A: "1" },
  metadata: { "a b": "é&=" },
  allowInternetAccess: false,
  timeoutMs: 3_000_000,
});
await assert.rejects(sandbox.getMetrics(), /does not support/);
await commands(sandbox);
await files(sandbox);
await lifecycle(sandbox);
