// Records, and how a batch's bytes become their values.

import { Reject } from "./errors.js";
import { fromHex } from "./hex.js";

const MAX_MISSING = 16;
const NUMBER = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i;
const view = (digits) => new DataView(fromHex(digits).buffer);
const LONG_NUMBER = /[\d.]{16}/;
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.e+-]*/gi;
const significant = (number) => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

/** A number that a double cannot hold stays a string of its digits. */
function quotedIfInexact(token) {
  return token[0] === '"' || significant(token) === significant(String(Number(token))) ? token : `"${token}"`;
}

/** By the names of `kind` in the mapper interface. Text and decimals stay strings. */
const DECODERS = {
  binary: fromHex,
  boolean: (digits) => digits !== "00",
  int8: (digits) => view(digits).getInt8(0),
  int16: (digits) => view(digits).getInt16(0, true),
  int32: (digits) => view(digits).getInt32(0, true),
  int64: (digits) => view(digits).getBigInt64(0, true),
  float32: (digits) => view(digits).getFloat32(0, true),
  float64: (digits) => view(digits).getFloat64(0, true),
  date: (digits) => new Date(view(digits).getInt32(0, true) * 86400000),
  timestamp: (digits) => {
    const micros = view(digits).getBigInt64(0, true);
    return new Date(Number((micros - (((micros % 1000n) + 1000n) % 1000n)) / 1000n));
  },
  json: (text) => JSON.parse(LONG_NUMBER.test(text) ? text.replace(STRING_OR_NUMBER, quotedIfInexact) : text),
};

/** One object moves over all the records of a batch. Calls and properties are slow here, so `get` is a closure. */
export class Record {
  constructor({ fields, ownFields }, { data }) {
    /** The names of the record's own fields, without _file and _line. */
    this.names = fields.slice(0, ownFields).map((field) => field.name);
    this._positions = new Map();
    for (const spell of [(name) => name.toLowerCase(), (name) => name]) {
      for (const [position, field] of fields.entries()) this._positions.set(spell(field.name), position);
    }
    this._decoders = fields.map((field) => DECODERS[field.kind]);
    this._missing = new Set();
    const values = JSON.parse(new TextDecoder().decode(data));
    const undecoded = Object.create(null);
    for (const [name, position] of this._positions) {
      if (this._decoders[position] === undefined) undecoded[name] = position;
    }
    let offset = 0;
    this._moveTo = (first) => {
      offset = first;
    };
    /** The value, or null. The name may be in any letter case. The job fails if the input has no such field. */
    this.get = (name) => values[offset + undecoded[name]] ?? this._find(name, values, offset);
  }

  _find(name, values, offset) {
    const position = this._positions.get(name) ?? this._positions.get(name.toLowerCase());
    if (position === undefined) {
      if (this._missing.size < MAX_MISSING) this._missing.add(name);
      return null;
    }
    const value = values[offset + position];
    const decode = this._decoders[position];
    return decode === undefined || value === null ? value : decode(value);
  }

  /** Whether there is a value. Unlike the other methods, this lets the input lack the field altogether. */
  has(name) {
    return (this._positions.has(name) || this._positions.has(name.toLowerCase())) && this.get(name) !== null;
  }

  /** As a number, or null. Other text rejects the record, where Number() would give NaN or 0. */
  number(name) {
    const value = this.get(name);
    if (value !== null && !NUMBER.test(value)) throw new Reject(`${name} is not a number: "${value}"`);
    return value === null ? null : Number(value);
  }

  /** As a BigInt with every digit, or null. Other text rejects the record. */
  bigint(name) {
    const value = this.get(name);
    if (value !== null && !/^\s*[-+]?\d+\s*$/.test(value)) throw new Reject(`${name} is not an integer: "${value}"`);
    return value === null ? null : BigInt(value);
  }
}
