// The upstreams' health, and how near Penstock is to turning requests away for load.

import { get } from "./api.js";
import { h } from "./dom.js";
import { count, counted, percent } from "./format.js";
import { badge, bar, card, code, figure, link, table } from "./parts.js";

/** @type {(label: string, used: number, limit: number | null) => Tag} */
const gauge = (label, used, limit) =>
  h(
    "div",
    {},
    h("p.label", {}, label),
    h(
      "p",
      {},
      h("strong", {}, count(used)),
      limit === null ? ", with no limit now" : ` of ${count(limit)}`,
    ),
    bar(limit ?? 0, { [limit !== null && used >= limit ? "limited" : "passed"]: used }),
  );

/** @param {Api.Upstream} upstream */
function condition({ endpoints, waiting }) {
  if (!endpoints.some((endpoint) => endpoint.in_service)) return badge("bad", "down");
  if (waiting > 0) return badge("limited", "overloaded");
  return endpoints.every((endpoint) => endpoint.in_service)
    ? badge("good", "healthy")
    : badge("limited", "degraded");
}

/** @param {Api.Upstream} upstream */
const upstreamCard = (upstream) =>
  card(
    { title: upstream.name ?? "Default upstream", tools: condition(upstream) },
    h(
      "div.gauges",
      {},
      gauge(
        upstream.adaptive ? "In flight (adaptive limit)" : "In flight",
        upstream.in_flight,
        upstream.limit,
      ),
      gauge("Waiting", upstream.waiting, upstream.queue_limit),
    ),
    table(
      [
        { title: "Endpoint", kind: "wide", cell: ({ address }) => code(address) },
        {
          title: "State",
          kind: "number",
          cell: ({ in_service }) =>
            in_service ? badge("good", "in service") : badge("bad", "out of service"),
        },
      ],
      upstream.endpoints,
      ({ address }) => address,
    ),
  );

/** @param {Api.Status["store"]} store */
function storeFigure(store) {
  if (store === null) return figure("Store", "None", "Counts are this instance's own");
  return store.available
    ? figure("Store", "Up", `Shared by ${counted(store.instances, "instance")}`, "good")
    : figure("Store", "Down", code(`on_failure: ${store.on_failure}`), "bad");
}

/** @type {Page} */
export async function upstreamsPage(_, { outcomes, keys, store }) {
  const { upstreams } = await get("upstreams");
  return [
    h(
      "div.figures",
      {},
      figure(
        "Shed",
        count(outcomes.shed),
        link("For overload, since the start", "refusals", { outcome: "shed" }),
      ),
      figure("Queued", count(keys.waiting), "Waiting under a rule's limit"),
      figure("Keys", count(keys.used), `${percent(keys.used, keys.max)} of ${count(keys.max)}`),
      storeFigure(store),
    ),
    upstreams.map(upstreamCard),
  ];
}
