// Uses each part of the SDK, or misbehaves, as the record's `deed` says. ../python has its twin.

import { java, Reject } from "hbulk";

export const defaults = { word: "plain" };

const joined = (...arrays) => Uint8Array.from(arrays.flatMap((array) => [...array]));
const recurse = () => recurse() + 1;

const DEEDS = {
  values(row, record, _out, config) {
    console.log(`hello from ${record.get("_line")}`);
    row.put("d:z", "é\u{1f600}").put("d:a", 7).put("d:m", null).put("d:t", true).put("d:long", "x".repeat(200));
    row.put(["e", Uint8Array.of(0, 255)], config.word);
  },
  java(row) {
    row.put("d:", joined(java.boolean(true), java.short(-2), java.int(3), java.long(-4n), java.float(1.5)));
    row.put("e:", joined(java.decimal("-128.50"), java.int(java.hashCode("polygenelubricants"))));
  },
  versions(row, record, out) {
    row.put("d:v", "now");
    out.row(record.get("id"), { timestamp: new Date(2000), ttl: 5 }).put("d:v", "later");
    out.row(record.get("id"), { timestamp: 5 }).delete("d:v");
    out.row(record.get("id"), { timestamp: 7 }).deleteVersion("d:v");
    out.row("index", { timestamp: 9 }).deleteRow();
  },
  twice: (row) => row.put("d:v", "same").put("d:v", "same"),
  skip() {},
  reject(row) {
    row.put("d:v", "must not be kept");
    throw new Reject("not this one");
  },
  throw() {
    throw new RangeError("no good");
  },
  "look around": (row) => row.put("d:v", `${"process" in globalThis} ${Date.now()} ${Math.random()}`),
  draw: (row) => row.put("d:v", `${crypto.randomUUID()} ${Math.random()}`),
  "draw many": (row) => row.put("d:different", new Set(Array.from({ length: 400000 }, Math.random)).size),
  containers(row) {
    row.put("d:list", [1, "é", null, true, Uint8Array.of(0, 255)]);
    row.put("d:map", { a: new Map([["b", [1.5]]]) }).put("d:set", new Set([1, 2]));
  },
  "store a function": (row, record) => row.put("d:v", record.get),
  "store a nested NaN": (row) => row.put("d:v", [Number.NaN]),
  misspell: (row, record) => row.put("d:v", record.get("deeed")),
  recurse,
  hoard() {
    const hoard = [];
    for (;;) hoard.push(new Uint8Array(8 << 20));
  },
  loop() {
    for (;;);
  },
};

export function map(record, out, config) {
  if (record.has("deed")) return DEEDS[record.get("deed")](out.row(record.get("ID")), record, out, config);
  for (const name of record.names) {
    const value = record.get(name);
    out
      .row(record.get("id"))
      .put(["d", name], `${typeof value} ${typeof value === "object" ? JSON.stringify(value) : value}`);
  }
}
