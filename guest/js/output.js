// The cells of a batch, as the JSON that docs/mapper-interface.md describes. Calls and properties are slow here,
// so `put` is a closure that needs few.

import { JobFault, Reject } from "./errors.js";
import { toHex } from "./hex.js";

const [DELETE_VERSION, DELETE_COLUMN, DELETE_FAMILY] = [1, 2, 3];
const JSON_KINDS = ["Object", "Array", "String", "Number", "Boolean", "Null", "Undefined"];

/** Bytes stay bytes, containers are JSON, and all else is text. */
function asJson(value) {
  if (typeof value === "string") return value;
  if (value instanceof Uint8Array) return [toHex(value)];
  if (value instanceof Date) return value.toISOString();
  if (typeof value === "object" || typeof value === "function") return JSON.stringify(value, forJson);
  return String(value);
}

/** Left to itself, JSON.stringify writes null for NaN, {} for a Map or a Promise, and nothing for a function. */
function forJson(_key, value) {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError(`JSON has no ${value}`);
  if (value instanceof Uint8Array) return toHex(value);
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (!JSON_KINDS.includes(kind)) throw new TypeError(`a ${kind} has no text to store`);
  return value;
}

function milliseconds(value, what) {
  if (value === null || value === "") throw new Reject(`the ${what} is NULL`);
  const number = BigInt(value instanceof Date ? value.getTime() : value);
  if (BigInt.asIntN(64, number) !== number) throw new Reject(`the ${what} ${number} does not fit 64 bits`);
  return String(number);
}

/** Cells of one key at one timestamp, in any order. */
class Row {
  constructor(out, codes, items) {
    this._out = out;
    this._items = items;
    /** `column` is "family:qualifier" or a pair. Null writes no cell, and a container is stored as JSON. */
    this.put = (column, value) => {
      if (typeof value === "string" && typeof column === "string") {
        items.push(codes[column] ?? out._declare(column), value);
      } else if (value !== null && value !== undefined) {
        items.push(out._codeOf(column), asJson(value));
      }
      return this;
    };
  }

  _mark(op, column) {
    this._items.push(this._out._codeOf(column) + op, "");
    return this;
  }

  /** Deletes the column's versions up to the timestamp. */
  delete(column) {
    return this._mark(DELETE_COLUMN, column);
  }

  /** Deletes only the version that has the timestamp. */
  deleteVersion(column) {
    return this._mark(DELETE_VERSION, column);
  }

  deleteFamily(family) {
    return this._mark(DELETE_FAMILY, [family, ""]);
  }

  /** Deletes the row's cells in every family, up to the timestamp. */
  deleteRow() {
    for (const family of this._out.families) this.deleteFamily(family);
    return this;
  }
}

/** Takes any number of rows for a record. A record that writes no cell is filtered. */
export class Output {
  constructor({ families, timestamp }) {
    this.families = families;
    this.timestamp = timestamp;
    this._codes = Object.create(null);
    this._columns = [];
    this._rows = [];
    this._record = 0;
    this._fault = undefined;
  }

  /** The options `timestamp` and `ttl` are milliseconds. The first may be a Date, and is the job's by default. */
  row(key, options) {
    if (key === null || key === undefined) throw new Reject("the row key is NULL");
    const items = [this._record, typeof key === "string" ? key : asJson(key), null, null];
    if (options !== undefined) {
      if (options.timestamp !== undefined) items[2] = milliseconds(options.timestamp, "timestamp");
      if ((options.ttl ?? null) !== null) items[3] = milliseconds(options.ttl, "TTL");
    }
    this._rows.push(items);
    return new Row(this, this._codes, items);
  }

  /** That of a put. */
  _codeOf(column) {
    return (typeof column === "string" ? this._codes[column] : undefined) ?? this._declare(column);
  }

  _declare(column) {
    const isText = typeof column === "string";
    const colon = isText ? column.indexOf(":") : 0;
    if (colon < 0) this._fail(`the column \`${column}\` is not written as family:qualifier`);
    const family = isText ? column.slice(0, colon) : column[0];
    const qualifier = isText ? column.slice(colon + 1) : column[1];
    const index = this.families.indexOf(family);
    if (index < 0) this._fail(`the table has no family \`${family}\`; it has ${this.families.join(", ")}`);
    if (qualifier === null || qualifier === undefined) throw new Reject("a qualifier is NULL");
    const code = 4 * (this._columns.push([index, asJson(qualifier)]) - 1);
    if (isText) this._codes[column] = code;
    return code;
  }

  /** The fault is also kept, as the mapper may catch it. */
  _fail(message) {
    this._fault = new JobFault(message);
    throw this._fault;
  }

  _json() {
    return new TextEncoder().encode(JSON.stringify([this._columns, this._rows]));
  }
}
