"""gRPC's own client in the guest, and its own server on the host."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness import TOOLS
from netguest import record
from servers import Authority

REAL = "sk-dummy-0123456789abcdef"
CLIENT = """
const grpc = require(process.argv[2] + "/node_modules/@grpc/grpc-js");
const codec = [Buffer.from, String].map((convert) => (value) => convert(value));
const metadata = new grpc.Metadata();
metadata.set("x-api-key", process.env.KEY);

function outcome(start) {
  return new Promise((resolve) => {
    const heard = [];
    const call = start((error, reply) => error || heard.push(reply));
    call.on("data", (reply) => heard.push(reply)).on("error", () => {});
    call.on("status", ({ code, details, metadata }) =>
      setTimeout(() => resolve({ heard, code, details, note: metadata.get("note") }), 100));
  });
}

async function visit(target, credentials) {
  const client = new grpc.Client(target, credentials);
  const unary = (path) => (done) => client.makeUnaryRequest(path, ...codec, "a", metadata, done);
  const outcomes = await Promise.all([
    unary("/t/One"),
    () => client.makeServerStreamRequest("/t/Down", ...codec, "abc", metadata),
    (done) => {
      const call = client.makeClientStreamRequest("/t/Up", ...codec, metadata, done);
      for (const word of "abc") call.write(word);
      return call.end();
    },
    // Each word waits for the answer to the last.
    () => {
      const call = client.makeBidiStreamRequest("/t/Both", ...codec, metadata);
      call.write("a");
      return call.on("data", (reply) => (reply.length < 3 ? call.write(reply + "a") : call.end()));
    },
    unary("/t/Fail"),
    unary("/t/Denied"),
  ].map(outcome));
  client.close();
  return outcomes;
}

Promise.all([
  visit("rpc.test:443", grpc.credentials.createSsl()),
  visit("rpc.test:80", grpc.credentials.createInsecure()),
  visit("other.test:443", grpc.credentials.createSsl()),
]).then((all) => console.log(JSON.stringify(all)));
"""


def service(keys):
    def one(word, context):
        keys.append(dict(context.invocation_metadata())["x-api-key"])
        context.set_trailing_metadata([("note", "last word")])
        return word.upper()

    def fail(word, context):
        context.abort(grpc.StatusCode.NOT_FOUND, "no such thing")

    handlers = {
        "One": grpc.unary_unary_rpc_method_handler(one),
        "Down": grpc.unary_stream_rpc_method_handler(lambda word, _: (bytes([b]) for b in word)),
        "Up": grpc.stream_unary_rpc_method_handler(lambda words, _: b"".join(words)),
        "Both": grpc.stream_stream_rpc_method_handler(lambda words, _: (word for word in words)),
        "Fail": grpc.unary_unary_rpc_method_handler(fail),
        "Denied": grpc.unary_unary_rpc_method_handler(one),
    }
    return grpc.method_handlers_generic_handler("t", handlers)


@pytest.mark.slow
def test_every_kind_of_call_reaches_a_granted_host_and_not_another(cordon):
    authority, keys = Authority(cordon.root), []
    certificate, key = authority.issue("rpc.test", "other.test")
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    server = grpc.server(ThreadPoolExecutor(16), [service(keys)])
    secure = server.add_secure_port("127.0.0.1:0", credentials)
    plain = server.add_insecure_port("127.0.0.1:0")
    flags = [*authority.flags, "--secret", "KEY@rpc.test", "--deny", "rpc.test/t/Denied"]
    for name, port in (
        ("rpc.test:443", secure),
        ("rpc.test:80", plain),
        ("other.test:443", secure),
    ):
        flags += ["--resolve", f"{name}=127.0.0.1:{port}"]
    cordon.write({"client.js": CLIENT})
    command = ("node", "client.js", TOOLS / "grpc")
    server.start()
    try:
        done = cordon("run", *flags, "--ro", TOOLS / "grpc", "--", *command, env={"KEY": REAL})
    finally:
        server.stop(0).wait()

    *granted, other = json.loads(done.stdout)
    for calls in granted:
        heard = [["A"], ["a", "b", "c"], ["abc"], ["a", "aa", "aaa"], [], []]
        assert [call["heard"] for call in calls] == heard
        assert [call["code"] for call in calls] == [0, 0, 0, 0, 5, 7]
        assert (calls[0]["note"], calls[4]["details"]) == (["last word"], "no such thing")
        assert "a deny rule refuses it" in calls[5]["details"]
    assert all(call["code"] == 7 and "cordon allow" in call["details"] for call in other)
    assert sorted(key == REAL for key in keys) == [False, True]
    requests = [entry for entry in record(cordon) if entry["event"] == "request"]
    assert sorted(entry["status"] for entry in requests) == [200] * 10 + [403] * 2
