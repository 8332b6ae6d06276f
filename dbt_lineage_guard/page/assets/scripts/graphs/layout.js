// Places a sketch with dagre.

/** @import { Sketch, SketchEdge, SketchNode } from "./sketch.js" */

/**
 * @typedef {{ x: number, y: number }} Point
 * @typedef {{ width: number, height: number }} Size
 * @typedef {Point & Size & { caption: string }} PlacedBox
 * @typedef {Point & Size & { node: SketchNode }} PlacedNode
 * @typedef {Point & Size & { edge: SketchEdge, points: Point[] }} PlacedEdge
 * @typedef {Size & { boxes: PlacedBox[], nodes: PlacedNode[], edges: PlacedEdge[] }} Layout
 */

// The page loads vendor/dagre.min.js first, as a classic script.
const { dagre } = /** @type {any} */ (globalThis);

export const NODE = { height: 44, padding: 14, icon: 22, widest: 260 };
// Smaller text cannot be read, so context is dropped, and then the pane scrolls.
export const SMALLEST_SCALE = 0.75;
export const FONTS = { title: "600 13px", subtitle: "11px", label: "600 11px" };
const ruler = document.createElement("canvas").getContext("2d");

/**
 * @param {string} text
 * @param {string} font
 */
export function textWidth(text, font) {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

/**
 * The text, cut to a width. Long names differ most at their ends, so the middle goes.
 * @param {string} text
 * @param {string} font
 * @param {number} width
 */
export function fitted(text, font, width) {
  let result = text;
  for (let kept = Math.min(text.length, 60); kept > 2 && textWidth(result, font) > width + 0.5; kept--) {
    result = `${text.slice(0, Math.floor(kept * 0.4))}…${text.slice(-Math.floor(kept * 0.6))}`;
  }
  return result;
}

/**
 * @param {Size} room
 * @param {Size} layout
 */
export function scaleIn(room, { width, height }) {
  return Math.min(1, room.width / width, room.height / height);
}

/**
 * The layout in the direction that can be drawn larger, with as much context as leaves the text readable.
 * @param {Sketch} sketch
 * @param {Size} room
 */
export function bestLayout(sketch, room) {
  for (let count = sketch.nodes.size; ; count -= Math.ceil((count - sketch.essential) / 3)) {
    const part = sketch.cutTo(count);
    const [down, across] = ["TB", "LR"].map((direction) => layoutOf(part, direction));
    const layout = scaleIn(room, across) > scaleIn(room, down) * (sketch.prefersAcross ? 0.7 : 1.1) ? across : down;
    if (count <= sketch.essential || scaleIn(room, layout) >= SMALLEST_SCALE)
      return { ...layout, leftOut: part.leftOut };
  }
}

/**
 * @param {Sketch} sketch
 * @param {string} direction
 */
function layoutOf(sketch, direction) {
  try {
    return placed(sketch, direction, true);
  } catch {
    // dagre fails on some graphs whose boxes have edges both ways.
    return placed(sketch, direction, false);
  }
}

/**
 * @param {Sketch} sketch
 * @param {string} rankdir
 * @param {boolean} withGroups
 * @returns {Layout}
 */
function placed(sketch, rankdir, withGroups) {
  const graph = new dagre.graphlib.Graph({ compound: true });
  const isBoxed = withGroups && sketch.groups.size > 0;
  // A fan of edges needs length to spread.
  const ranksep = sketch.prefersAcross && sketch.edges.size > 4 && [...sketch.edges.values()][0].label ? 150 : 36;
  graph.setGraph({ rankdir, ranksep, nodesep: isBoxed ? 22 : 14, edgesep: 14, marginx: 16, marginy: 20 });
  // dagre keeps its nodes in plain objects, where a name such as `constructor` is taken.
  const ids = new Map([...sketch.nodes.keys()].map((key, index) => [key, `n${index}`]));
  const boxes = new Map([...(isBoxed ? sketch.groups.keys() : [])].map((key, index) => [key, `g${index}`]));
  for (const [key, id] of boxes) graph.setNode(id, { caption: sketch.groups.get(key) });
  for (const [key, node] of sketch.nodes) {
    const text = Math.max(textWidth(node.title, FONTS.title), textWidth(node.subtitle ?? "", FONTS.subtitle));
    const caption = boxes.has(node.group) ? textWidth(sketch.groups.get(node.group), FONTS.label) : 0;
    const width = Math.min(NODE.widest, Math.max(caption, text + NODE.icon + 2 * NODE.padding - 4));
    graph.setNode(ids.get(key), { node, width, height: NODE.height });
    if (boxes.has(node.group)) graph.setParent(ids.get(key), boxes.get(node.group));
  }
  for (const edge of sketch.edges.values()) {
    const size = edge.label ? { width: textWidth(edge.label, FONTS.label) + 16, height: 20, labelpos: "c" } : {};
    graph.setEdge(ids.get(edge.from), ids.get(edge.to), { edge, weight: edge.tone ? 3 : 1, ...size });
  }
  dagre.layout(graph);
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    boxes: [...boxes.values()].map((id) => graph.node(id)).filter((box) => box.width),
    nodes: [...ids.values()].map((id) => graph.node(id)),
    edges: graph.edges().map((/** @type {object} */ edge) => graph.edge(edge)),
  };
}
