const assert = require("node:assert");
const ms = require("ms");

require("node:test")("a minute", () => assert.equal(ms("1m"), 60000));
