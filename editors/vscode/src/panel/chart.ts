/** One step chart of occupancy. */

import type { Chart, Point } from "../protocol";
import { html, svg } from "./dom";

const WIDTH = 320;
const HEIGHT = 116;
const PLOT = { left: 38, right: WIDTH - 16, top: 10, bottom: HEIGHT - 20 };

const percent = (occupancy: number) => `${Math.round(occupancy * 100)}%`;
const amount = (value: number) => value.toLocaleString("en");

/** About four steps, of a power of two, which suits threads, registers and bytes alike. */
function ticks(largest: number): number[] {
  const step = 2 ** Math.max(0, Math.round(Math.log2(largest / 4)));
  return Array.from({ length: Math.floor(largest / step) + 1 }, (_, index) => index * step);
}

export function drawChart({ title, points, current }: Chart): HTMLElement {
  const largest = Math.max(1, current?.[0] ?? 0, ...points.map(([value]) => value));
  const x = (value: number) => PLOT.left + (value / largest) * (PLOT.right - PLOT.left);
  const y = (occupancy: number) => PLOT.bottom - occupancy * (PLOT.bottom - PLOT.top);
  const describe = ([value, occupancy]: Point) => `${amount(value)} → ${percent(occupancy)}`;

  const start = x(points[0]?.[0] ?? 0);
  const steps = points.map(
    ([value, occupancy], index) => `${index ? "H" : "M"}${x(value)} ${index ? "V" : ""}${y(occupancy)}`,
  );
  const outline = `${steps.join("")}H${PLOT.right}`;
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Occupancy by ${title}` },
    ...[0, 0.5, 1].flatMap((level) => [
      svg("path", { class: "grid", d: `M${PLOT.left} ${y(level)}H${PLOT.right}` }),
      svg("text", { x: PLOT.left - 6, y: y(level) + 3, "text-anchor": "end" }, percent(level)),
    ]),
    ...ticks(largest).map((tick) => svg("text", { x: x(tick), y: HEIGHT - 6, "text-anchor": "middle" }, amount(tick))),
    svg("path", { class: "area", d: `${outline}V${PLOT.bottom}H${start}Z` }),
    svg("path", { class: "line", d: outline }),
    ...(current ? [svg("circle", { class: "current", cx: x(current[0]), cy: y(current[1]), r: 4 })] : []),
  );

  const resting = current ? describe(current) : "";
  const reading = html("span", { class: "reading" }, resting);
  plot.addEventListener("pointermove", ({ clientX }) => {
    const box = plot.getBoundingClientRect();
    const pointer = ((clientX - box.left) / box.width) * WIDTH;
    const step = points.filter(([value]) => x(value) <= pointer).at(-1);
    reading.textContent = step ? `from ${describe(step)}` : resting;
  });
  plot.addEventListener("pointerleave", () => {
    reading.textContent = resting;
  });
  return html("figure", {}, html("figcaption", {}, title, reading), plot);
}
