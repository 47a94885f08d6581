// Line icons on a grid of 20.

import { h } from "./dom.js";

const ring = "M10 2.5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 0 0 0-15";

const paths = {
  overview: "M3 17h14M5.5 14V9M10 14V3.5M14.5 14V7",
  clients: "M10 3a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 10 3M3.5 17c.5-3 3-4.5 6.5-4.5s6 1.5 6.5 4.5",
  rules: "M7.5 5H17M7.5 10H17M7.5 15H17M3 5h1M3 10h1M3 15h1",
  refusals: `${ring}M4.8 4.8l10.4 10.4`,
  upstreams: "M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.5M6 14h.5",
  explain: "M9 3a6 6 0 1 0 0 12A6 6 0 0 0 9 3M13.5 13.5l4 4",
  preview: "M7 2.5h6M8 2.5V8l-4.5 8a1 1 0 0 0 1 1.5h11a1 1 0 0 0 1-1.5L12 8V2.5M5.5 13h9",
  theme: `${ring}v15M10 6.5h3M10 10h4.5M10 13.5h3`,
  leave: "M8 3.5H4v13h4M8.5 10H17M14 6.5l3.2 3.5-3.2 3.5",
  alert: `${ring}M10 6v4.5M10 13.5v.3`,
  close: "M6 6l8 8M14 6l-8 8",
};

/** @typedef {keyof typeof paths} Icon */

/** @param {Icon} name */
export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, h("path", { d: paths[name] }));
