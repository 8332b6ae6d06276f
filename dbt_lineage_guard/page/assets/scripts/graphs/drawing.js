// A sketch as SVG, in a pane that can be zoomed, dragged and scrolled.

import { fillElement, h, svg } from "../dom.js";
import { formatNumber } from "../words.js";
import { bestLayout, FONTS, fitted, NODE, SMALLEST_SCALE, scaleIn, textWidth } from "./layout.js";

/** @import { Layout, PlacedBox, PlacedEdge, PlacedNode, Point, Size } from "./layout.js" */
/** @import { Sketch } from "./sketch.js" */

/** @type {Record<string, string>} */
const ICONS = {
  job: "M2 1.5v11l9.5-5.5z",
  table: "M1 2h12v10H1zM1 5.5h12M5.5 5.5V12",
  view: "M.5 7S3 2.5 7 2.5 13.5 7 13.5 7 11 11.5 7 11.5.5 7 .5 7zM7 5.5a1.5 1.5 0 1 0 .01 0",
  dag: "M1 1.5h4.5V6H1zM8.5 8H13v4.5H8.5zM3.2 6v4.2h5.3",
  team: "M7 1.5a2.7 2.7 0 1 0 .01 0M1.5 13a5.5 4.5 0 0 1 11 0",
  outside: "M7 1a6 6 0 1 0 .01 0M5.2 5.4a1.8 1.8 0 1 1 1.8 2v.8M7 10.3v.2",
};

/**
 * @param {string} title
 * @param {string} subtitle
 * @param {Sketch} sketch
 */
export function graphPane(title, subtitle, sketch) {
  const canvas = h("div.canvas", { tabindex: 0, role: "group", "aria-label": title });
  const note = h("p.left-out", { hidden: true });
  /** @type {Layout & { leftOut: number }} */
  let layout;
  /** @type {SVGElement} */
  let drawing;
  let scale = 1;
  /** @param {number} wanted */
  function zoomTo(wanted) {
    scale = Math.min(2, Math.max(0.15, wanted));
    fillElement(drawing, { width: layout.width * scale, height: layout.height * scale }, []);
    const { x, y } = layout.nodes[0];
    canvas.scrollTo(x * scale - canvas.clientWidth / 2, y * scale - canvas.clientHeight / 2);
  }
  const room = () => ({ width: canvas.offsetWidth - 2, height: parseFloat(getComputedStyle(canvas).maxHeight) - 2 });
  const wholeScale = () => scaleIn(room(), layout);
  let drawnWidth = 0;
  function draw() {
    if (!canvas.offsetWidth || canvas.offsetWidth === drawnWidth) return;
    drawnWidth = canvas.offsetWidth;
    layout = bestLayout(sketch, room());
    drawing = drawingOf(layout);
    canvas.replaceChildren(drawing);
    note.textContent = layout.leftOut ? `${formatNumber(layout.leftOut)} more not drawn` : sketch.note;
    note.hidden = !note.textContent;
    zoomTo(Math.max(SMALLEST_SCALE, wholeScale()));
  }
  /**
   * @param {string} label
   * @param {string} name
   * @param {() => number} wanted
   */
  const button = (label, name, wanted) =>
    h("button", { "aria-label": name, title: name, click: () => zoomTo(wanted()) }, label);
  const controls = h(
    "div.zoom",
    button("−", "Zoom out", () => scale / 1.25),
    button("+", "Zoom in", () => scale * 1.25),
    button("Fit", "Show it whole", wholeScale),
  );
  const isEmpty = sketch.nodes.size === 0;
  // Drawing changes the pane's height, which may not happen while sizes are being reported.
  if (!isEmpty) new ResizeObserver(() => requestAnimationFrame(draw)).observe(canvas);
  dragToScroll(canvas);
  return h(
    "figure.pane",
    h("figcaption", h("strong", title), h("span", subtitle), !isEmpty && controls),
    isEmpty ? h("div.canvas", h("p.quiet", sketch.note)) : [canvas, note],
  );
}

/** @param {HTMLElement} canvas */
function dragToScroll(canvas) {
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons === 1 && event.pointerType === "mouse") canvas.scrollBy(-event.movementX, -event.movementY);
  });
}

/** @param {Layout} layout */
function drawingOf({ width, height, boxes, nodes, edges }) {
  const labels = edges.filter(({ edge }) => edge.label).map(edgeLabel);
  const parts = [boxes.map(boxShape), edges.map(edgeShape), boxes.map(boxCaption), labels, nodes.map(nodeShape)];
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "presentation" }, parts);
}

/** @param {Point & Size} shape */
function centred({ x, y, width, height }) {
  return { x: x - width / 2, y: y - height / 2, width, height };
}

/** @param {PlacedBox} box */
function boxShape(box) {
  return svg("rect", { class: "box", rx: 10, ...centred(box) });
}

/** @param {PlacedBox} box */
function boxCaption(box) {
  const { x, y, width } = centred(box);
  const caption = fitted(box.caption, FONTS.label, width - 24);
  return svg(
    "g",
    { class: "caption" },
    svg("title", {}, box.caption),
    svg("rect", { x: x + 7, y: y - 9, width: textWidth(caption, FONTS.label) + 10, height: 18, rx: 5 }),
    svg("text", { x: x + 12, y: y + 4 }, caption),
  );
}

/** @param {PlacedNode} placedNode */
function nodeShape(placedNode) {
  const { node } = placedNode;
  const { x, y, width, height } = centred(placedNode);
  const left = NODE.padding + NODE.icon - 2;
  const room = width - left - NODE.padding + 2;
  return svg(
    node.href ? "a" : "g",
    { class: `node ${node.shape} ${node.tone ?? ""}`, href: node.href, transform: `translate(${x} ${y})` },
    svg("title", {}, node.fullName ?? node.title),
    svg("rect", { width, height, rx: node.shape.startsWith("job") ? 14 : 5 }),
    svg("path", { class: "icon", d: ICONS[node.shape.split(" ")[0]], transform: `translate(${NODE.padding - 2} 15)` }),
    svg("text", { class: "title", x: left, y: node.subtitle ? 19 : 26 }, fitted(node.title, FONTS.title, room)),
    node.subtitle && svg("text", { class: "subtitle", x: left, y: 34 }, fitted(node.subtitle, FONTS.subtitle, room)),
  );
}

/** @param {PlacedEdge} placedEdge */
function edgeShape({ edge, points }) {
  /** @param {Point} point */
  const at = ({ x, y }) => `${x} ${y}`;
  /**
   * @param {Point} a
   * @param {Point} b
   */
  const between = (a, b) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });
  const [before, tip] = points.slice(-2);
  const bends = points.slice(1, -1).map((point, index) => `Q${at(point)} ${at(between(point, points[index + 2]))}`);
  const angle = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  return svg(
    "g",
    { class: `edge ${edge.tone ?? ""} ${edge.isMissing ? "missing" : ""}` },
    svg("path", {
      class: "line",
      d: `M${at(points[0])}L${at(between(points[0], points[1]))}${bends.join("")}L${at(tip)}`,
    }),
    !edge.isUndirected &&
      svg("path", { class: "tip", d: "M0 0l-8-4v8z", transform: `translate(${at(tip)}) rotate(${angle})` }),
  );
}

/** @param {PlacedEdge} placedEdge */
function edgeLabel(placedEdge) {
  const { edge, x, y } = placedEdge;
  return svg(
    "g",
    { class: `label ${edge.tone ?? ""} ${edge.isMissing ? "missing" : ""}` },
    svg("rect", { rx: 10, ...centred(placedEdge) }),
    svg("text", { x, y: y + 4 }, edge.label),
  );
}
