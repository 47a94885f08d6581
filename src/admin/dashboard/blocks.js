// Making, listing and lifting blocks.

import { act, submitting } from "./actions.js";
import { post, remove } from "./api.js";
import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { badge, button, code, field, select, table } from "./parts.js";

const lengths = {
  "15m": "15 minutes",
  "1h": "1 hour",
  "1d": "1 day",
  "7d": "7 days",
  "30d": "30 days",
};
const mostRows = 200;

/** @type {(fields: Content, subjectOf: (fields: Record<string, string>) => object) => Tag} */
export function blockForm(fields, subjectOf) {
  const onsubmit = submitting((values) =>
    act(async () => {
      const block = await post("blocks", { ...subjectOf(values), for: values.for });
      return `Blocked ${block.name} for ${values.for}.`;
    }),
  );
  return h(
    "form.inline",
    { onsubmit },
    fields,
    field("Block for", select("for", lengths)),
    h("button.danger", {}, "Block"),
  );
}

/** @param {Api.Block} block */
const lift = ({ kind, name }) =>
  act(async () => {
    await remove("blocks", { [kind]: name });
    return `Unblocked ${name}.`;
  });

/** @type {(blocks: Api.Block[], status: Api.Status) => Content} */
export const blocksTable = (blocks, { now }) => [
  blocks.length > 0 &&
    table(
      [
        {
          title: "Blocked",
          kind: "wide",
          cell: ({ kind, name }) => [code(name), kind === "user" && badge("plain", "user")],
        },
        { title: "Ends in", kind: "number", cell: ({ until }) => duration(until - now) },
        {
          title: "Actions",
          kind: "actions",
          cell: (block) => button("Unblock", () => lift(block), `Unblock ${block.name}`),
        },
      ],
      blocks.slice(0, mostRows),
      ({ kind, name }) => `${kind} ${name}`,
    ),
  blocks.length > mostRows && h("footer", {}, `The first ${mostRows} of ${count(blocks.length)}.`),
];
