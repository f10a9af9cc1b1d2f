import assert from "node:assert/strict";
import { test } from "node:test";
import { split } from "./split.js";

const sum = (shares) => shares.reduce((total, share) => total + share, 0);

test("an even bill gives equal shares", () => {
  assert.deepEqual(split(9000, 3), [3000, 3000, 3000]);
});

test("no cent goes missing", () => {
  assert.equal(sum(split(10000, 3)), 10000);
});

test("somebody has to pay", () => {
  assert.throws(() => split(500, 0), RangeError);
});
