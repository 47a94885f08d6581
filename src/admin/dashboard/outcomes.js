// The outcomes that a request can have, and sums of them.

/** @type {Api.Outcome[]} */
export const outcomes = [
  "passed",
  "limited",
  "denied",
  "challenged",
  "redirected",
  "shed",
  "invalid",
];

/** @param {Api.Outcomes} counts */
export const total = (counts) => outcomes.reduce((sum, outcome) => sum + counts[outcome], 0);

/** @param {Api.Outcomes} counts */
export const stopped = (counts) => total(counts) - counts.passed;

/** @param {Api.Outcomes[]} steps */
export function added(steps) {
  const sums = outcomes.map((name) => [name, steps.reduce((sum, step) => sum + step[name], 0)]);
  return /** @type {Api.Outcomes} */ (Object.fromEntries(sums));
}
