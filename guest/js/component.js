// The exports of the hbulk:mapper world, around the author's mapper.js. A thrown string is an interface's error.

import "./random.js";
import * as mapper from "hbulk-mapper";
import { Reject } from "./errors.js";
import { Output } from "./output.js";
import { Record } from "./record.js";

let setup;
let config;

/** If the mapper exports `defaults`, the job's config may set only those keys, to values of the same types. */
function typedConfig(given, defaults) {
  const kind = (value) => (Array.isArray(value) ? "list" : typeof value);
  const unfit = "the job's config does not fit the mapper:";
  for (const [key, value] of Object.entries(defaults ? given : {})) {
    if (!Object.hasOwn(defaults, key))
      throw `${unfit} unknown key \`${key}\`; it takes ${Object.keys(defaults).join(", ")}`;
    if (kind(value) !== kind(defaults[key])) throw `${unfit} \`${key}\` must be a ${kind(defaults[key])}`;
  }
  return { ...defaults, ...given };
}

export const mapping = {
  prepare(given) {
    if (typeof mapper.map !== "function") throw "mapper.js exports no function `map`";
    setup = given;
    config = typedConfig(JSON.parse(setup.config), mapper.defaults);
    return { reads: Uint32Array.from(setup.fields.keys()), columns: [], missing: [], json: true };
  },

  mapBatch(batch) {
    const [record, out, rejects, map] = [new Record(setup, batch), new Output(setup), [], mapper.map];
    const [count, width, moveTo] = [batch.count, setup.fields.length, record._moveTo];
    for (let index = 0; index < count; index++) {
      moveTo(index * width);
      out._record = index;
      try {
        if (map(record, out, config) instanceof Promise) out._fail("`map` cannot be async");
      } catch (error) {
        if (error?.name === "InternalError" && /recursion/.test(error.message)) {
          throw "its recursion is past the JavaScript engine's stack limit, which no setting raises";
        }
        if (error === "out of memory") throw "it asked for more memory than any limit allows (map.limits.memory)";
        rejects.push({ index, reason: error instanceof Reject ? error.message : String(error) });
      }
      if (out._fault) throw out._fault.message;
    }
    return { run: out._json(), columns: [], rejects, missing: Array.from(record._missing) };
  },
};
