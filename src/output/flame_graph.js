// Draws the profile that html.c writes. A box is a node of the graph on show. Its children are
// worked out only once it is wide enough to see, so the cost follows the screen, not the profile.
// Names are a profiled program's: they go into textContent and onto the canvas, never into markup.
"use strict";

const element = (id) => document.getElementById(id);
const profile = JSON.parse(element("profile").textContent);
const { events, labels, nodes, roots, stacks, strings } = profile;
const parents = Int32Array.from(nodes.parentDistance, (distance, node) => node - distance);
const weights = profile.countsSamples ? stacks.samples : stacks.period;
const canvas = element("graph");
const scroller = element("scroller");

const ROW_HEIGHT = 19;
const MARGIN = 8;
const NARROWEST = 0.75; // Pixels. Neighbours that are narrower are drawn as one box, a crowd.
const NARROWEST_WITH_TEXT = 24;
const LARGEST_CROWD = 200; // So that zooming into a crowd always breaks it up.
const [ALL, CROWD] = [-1, -2]; // The labels of the boxes that are not in the profile.
const [USER, KERNEL, JIT, THREAD, BROKEN, INLINED] = [0, 1, 2, 3, 4, 5]; // enum label_kind, and one.
const KINDS = [
  { name: "user", hue: 12, spread: 22, saturation: 94, lightness: 69 },
  { name: "kernel", hue: 204, spread: 20, saturation: 78, lightness: 72 },
  { name: "JIT", hue: 96, spread: 40, saturation: 52, lightness: 64 },
  { name: "thread", hue: 215, spread: 0, saturation: 14, lightness: 80 },
  { name: "broken stack", hue: 346, spread: 0, saturation: 88, lightness: 64 },
  { name: "inlined", hue: 45, spread: 8, saturation: 92, lightness: 73 },
];
const MATCH_COLOR = "#e879f9";

const view = {
  chosen: [], // The stacks of the chosen event and thread.
  isInverted: false,
  top: null, // The box of everything.
  focus: null, // The box that is zoomed to.
  rows: [], // By depth, the spans { box, x, width } on show.
  matches: null, // By label, during a search.
};

// ---- Labels ----

const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

function nameOf(label) {
  if (label < 0) return label === ALL ? "all" : "";
  const name = strings[labels.name[label]];
  const file = strings[labels.file[label]];
  return file ? `${name} ${baseName(file)}:${labels.line[label]}` : name;
}

function kindOf(label) {
  if (label < 0) return THREAD;
  return labels.isInlined[label] ? INLINED : labels.kind[label];
}

function shade({ hue, spread, saturation, lightness }, variation) {
  return `hsl(${hue + spread * variation} ${saturation}% ${lightness}%)`;
}

const colors = new Map();

// A name has the same colour in every graph.
function colorOf(label) {
  if (!colors.has(label)) {
    let hash = 0;
    for (const character of nameOf(label)) {
      hash = Math.imul(hash ^ character.codePointAt(0), 0x9e3779b1);
    }
    colors.set(label, shade(KINDS[kindOf(label)], (hash >>> 24) / 255));
  }
  return colors.get(label);
}

function formatWeight(weight) {
  const { name, isTime } = events[element("event").value] ?? {};
  if (profile.countsSamples || !name) return `${weight.toLocaleString("en")} samples`;
  if (!isTime) return `${weight.toLocaleString("en")} ${name}`;
  return weight >= 1e9 ? `${(weight / 1e9).toFixed(2)} s` : `${(weight / 1e6).toFixed(2)} ms`;
}

const formatShare = (weight) => `${((100 * weight) / (view.top.total || 1)).toFixed(2)}%`;

// ---- Boxes ----

class Box {
  #children = null;

  // `expand` returns the children, in any order.
  constructor(parent, label, total, expand) {
    Object.assign(this, { parent, label, total, expand });
    this.depth = parent ? parent.depth + 1 : 0;
  }

  get children() {
    if (!this.#children) {
      const byName = (a, b) => (nameOf(a.label) < nameOf(b.label) ? -1 : 1);
      this.#children = this.expand(this).sort(view.isInverted ? (a, b) => b.total - a.total : byName);
      this.expand = null;
    }
    return this.#children;
  }
}

function outermostFirst() {
  const totals = new Float64Array(parents.length);
  const firstChild = new Int32Array(parents.length);
  const nextSibling = new Int32Array(parents.length);

  for (const stack of view.chosen) totals[stacks.node[stack]] += weights[stack];
  for (let node = parents.length - 1; node > 0; node--) {
    if (!totals[node]) continue;
    totals[parents[node]] += totals[node];
    nextSibling[node] = firstChild[parents[node]];
    firstChild[parents[node]] = node;
  }
  const expander = (node) => (box) => {
    const children = [];
    for (let child = firstChild[node]; child; child = nextSibling[child]) {
      children.push(new Box(box, nodes.label[child], totals[child], expander(child)));
    }
    return children;
  };
  return new Box(null, ALL, totals[0], expander(0));
}

function innermostFirst() {
  // Where each stack has got to, on its way out. A stack belongs to one unexpanded box at a time.
  const cursors = Int32Array.from(stacks.node);
  const sum = (members) => members.reduce((total, stack) => total + weights[stack], 0);
  const expander = (members) => (box) => {
    const groups = new Map();
    for (const stack of members) {
      const node = cursors[stack];
      if (!node) continue;
      const label = nodes.label[node];
      const group = groups.get(label);
      if (group) group.push(stack);
      else groups.set(label, [stack]);
      cursors[stack] = parents[node];
    }
    return Array.from(groups, ([label, group]) => new Box(box, label, sum(group), expander(group)));
  };
  return new Box(null, ALL, sum(view.chosen), expander(view.chosen));
}

// ---- Layout and drawing ----

function layOutSiblings(boxes, x, scale, row) {
  let crowd = null;
  for (const box of boxes) {
    const width = box.total * scale;
    if (width >= NARROWEST) {
      row.push({ box, x, width });
      crowd = null;
    } else {
      if (!crowd || crowd.box.members.length === LARGEST_CROWD) {
        row.push((crowd = { box: new Box(box.parent, CROWD, 0, () => []), x, width: 0 }));
        crowd.box.members = [];
      }
      crowd.box.members.push(box);
      crowd.box.total += box.total;
      crowd.width += width;
    }
    x += width;
  }
}

function layOut() {
  const width = element("extent").clientWidth;
  const scale = width / (view.focus.total || 1);

  view.rows = [];
  for (let box = view.focus; box; box = box.parent) view.rows[box.depth] = [{ box, x: 0, width }];
  if (view.focus.members) {
    layOutSiblings(view.focus.members, 0, scale, (view.rows[view.focus.depth] = []));
  }
  for (;;) {
    const row = [];
    for (const { box, x } of view.rows.at(-1)) layOutSiblings(box.children, x, scale, row);
    if (!row.length) break;
    view.rows.push(row);
  }
  // The canvas is only as high as the window, and sticks to it while its parent scrolls.
  const height = scroller.clientHeight;
  element("extent").style.height = `${Math.max(height, view.rows.length * ROW_HEIGHT + 2 * MARGIN)}px`;
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
}

// Flames rise from the bottom, and the inverted graph hangs from the top.
function rowTop(depth) {
  const inset = MARGIN + depth * ROW_HEIGHT;
  const top = view.isInverted ? inset : scroller.scrollHeight - inset - ROW_HEIGHT;
  return top - scroller.scrollTop;
}

function fitText(context, text, room) {
  text = text.slice(0, Math.ceil(room / 3));
  let width = context.measureText(text).width;
  for (let length = text.length; width > room && length > 0; ) {
    length = Math.floor((length * room) / width) - 1;
    text = length > 0 ? `${text.slice(0, length)}\u2026` : "";
    width = context.measureText(text).width;
  }
  return text;
}

const titleOf = ({ label, members }) => (members ? `(${members.length} small)` : nameOf(label));

// Marks only the members that match, as a crowd may be wide.
function markCrowd(context, { box, x, width }, y) {
  context.fillStyle = MATCH_COLOR;
  for (const { label, total } of box.members) {
    const share = (width * total) / box.total;
    if (view.matches[label]) context.fillRect(x, y, Math.max(share, NARROWEST), ROW_HEIGHT - 1);
    x += share;
  }
}

function drawSpan(context, span, y) {
  const { box, x, width } = span;
  const isMatch = view.matches?.[box.label];
  const isFaded = box.members || (!isMatch && (view.matches || box.depth < view.focus.depth));
  const filled = width > 3 ? width - 1 : width;

  context.globalAlpha = isFaded ? 0.6 : 1;
  context.fillStyle = isMatch ? MATCH_COLOR : colorOf(box.label);
  if (width < NARROWEST_WITH_TEXT) {
    context.fillRect(x, y, filled, ROW_HEIGHT - 1);
  } else {
    context.beginPath();
    context.roundRect(x, y, filled, ROW_HEIGHT - 1, 2.5);
    context.fill();
  }
  context.globalAlpha = 1;
  if (box.members && view.matches) markCrowd(context, span, y);
  if (width < NARROWEST_WITH_TEXT) return;
  context.fillStyle = "#1c1917";
  context.fillText(fitText(context, titleOf(box), width - 8), x + 4, y + ROW_HEIGHT - 6);
}

function draw() {
  const context = canvas.getContext("2d");
  const [firstTop, step] = [rowTop(0), rowTop(1) - rowTop(0)];
  const height = scroller.clientHeight;

  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  view.rows.forEach((row, depth) => {
    const y = firstTop + depth * step;
    if (y > -ROW_HEIGHT && y < height) for (const span of row) drawSpan(context, span, y);
  });
}

function zoom(box) {
  const oldTop = rowTop(box.depth);
  view.focus = box;
  layOut();
  // The box stays under the pointer if it can.
  if (box.parent) scroller.scrollTop += rowTop(box.depth) - oldTop;
  else scroller.scrollTop = view.isInverted ? 0 : scroller.scrollHeight;
  element("reset").disabled = !box.parent;
  hover(null);
  draw();
}

// ---- Pointing ----

function spanAt(pointer) {
  const distance = pointer.offsetY - rowTop(0);
  const depth = Math.floor(distance / ROW_HEIGHT) * (view.isInverted ? 1 : -1);
  const isUnder = ({ x, width }) => x <= pointer.offsetX && pointer.offsetX < x + width;
  return view.rows[depth]?.find(isUnder);
}

function describePlace(label) {
  const kind = kindOf(label);
  if (kind === THREAD) return "";
  if (kind === BROKEN) return "These stacks lack their outer frames.";
  const module = strings[labels.module[label]];
  return [kind === INLINED ? `inlined, in ${module}` : module, strings[labels.file[label]]].join("\n");
}

function describeWeight({ total, children, members }) {
  const line = (title, weight) => `${title}: ${formatWeight(weight)} (${formatShare(weight)})`;
  const self = children.reduce((rest, child) => Math.max(rest - child.total, 0), total);
  return line("Total", total) + (view.isInverted || members ? "" : `\n${line("Self", self)}`);
}

// Moving the pointer changes two overlays, and does not redraw the graph.
function hover(pointer) {
  const span = pointer && spanAt(pointer);
  const tooltip = element("tooltip");

  tooltip.hidden = element("outline").hidden = !span;
  canvas.style.cursor = span ? "pointer" : "";
  if (!span) return;
  element("tooltip-name").textContent = titleOf(span.box);
  element("tooltip-place").textContent = describePlace(span.box.label).trim();
  element("tooltip-weight").textContent = describeWeight(span.box);

  const { clientX, clientY } = pointer;
  const left = Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 8);
  const fitsBelow = clientY + 20 + tooltip.offsetHeight < innerHeight;
  const top = fitsBelow ? clientY + 20 : Math.max(clientY - 14 - tooltip.offsetHeight, 0);
  const origin = canvas.getBoundingClientRect();
  tooltip.style.translate = `${left}px ${top}px`;
  Object.assign(element("outline").style, {
    translate: `${origin.x + span.x}px ${origin.y + rowTop(span.box.depth)}px`,
    width: `${span.width}px`,
    height: `${ROW_HEIGHT - 1}px`,
  });
}

// ---- Controls ----

// A name such as "operator()" or "f(int)" is found as typed, as well as by its pattern.
function makeTest(text) {
  const lowerCase = text.toLowerCase();
  const isLiteral = (name) => name.toLowerCase().includes(lowerCase);
  try {
    const pattern = new RegExp(text, "i");
    return (name) => pattern.test(name) || isLiteral(name);
  } catch {
    return isLiteral;
  }
}

function search() {
  const text = element("search").value;

  view.matches = null;
  element("matched").textContent = "";
  if (!text) return;
  const test = makeTest(text);
  const isBelowMatch = new Uint8Array(parents.length);
  let matched = 0;

  view.matches = Uint8Array.from(labels.name, (_, label) => test(nameOf(label)));
  for (let node = 1; node < parents.length; node++) {
    isBelowMatch[node] = isBelowMatch[parents[node]] | view.matches[nodes.label[node]];
  }
  for (const stack of view.chosen) if (isBelowMatch[stacks.node[stack]]) matched += weights[stack];
  element("matched").textContent = `${formatShare(matched)} matched`;
}

const threadKey = ({ thread, tid }) => `${thread}/${tid}`;

function showThread() {
  const [event, thread] = [Number(element("event").value), element("thread").value];
  const isChosen = roots.map((root) => root.event === event && (!thread || threadKey(root) === thread));

  view.chosen = [...stacks.root.keys()].filter((stack) => isChosen[stacks.root[stack]]);
  view.top = view.isInverted ? innermostFirst() : outermostFirst();

  const samples = view.chosen.reduce((total, stack) => total + stacks.samples[stack], 0);
  const summary = [`${samples.toLocaleString("en")} samples`];
  if (samples) summary.unshift(events[event].name);
  if (samples && !profile.countsSamples) summary.push(formatWeight(view.top.total));
  element("summary").textContent = summary.join(" \u00b7 ");
  search();
  zoom(view.top);
}

// Lists the event's threads, busiest first.
function showEvent() {
  const event = Number(element("event").value);
  const totals = new Float64Array(roots.length);
  const threads = new Map();

  stacks.root.forEach((root, stack) => (totals[root] += weights[stack]));
  roots.forEach((root, index) => {
    const key = threadKey(root);
    const total = totals[index] + (threads.get(key)?.total ?? 0);
    if (root.event === event) threads.set(key, { ...root, key, total });
  });
  const list = document.createDocumentFragment();
  list.append(new Option(`All threads (${threads.size})`, ""));
  for (const { thread, tid, key, total } of [...threads.values()].sort((a, b) => b.total - a.total)) {
    list.append(new Option(`${nameOf(thread)} ${tid} \u00b7 ${formatWeight(total)}`, key));
  }
  element("thread").replaceChildren(list);
  showThread();
}

function invert() {
  view.isInverted = !view.isInverted;
  element("invert").setAttribute("aria-pressed", view.isInverted);
  showThread();
}

function pressKey(press) {
  const isTyping = press.target.matches("input, select");
  const hasModifier = press.ctrlKey || press.metaKey;

  if (hasModifier ? press.key === "f" : press.key === "/" && !isTyping) {
    press.preventDefault();
    element("search").select();
  } else if (press.key === "Escape" && !press.target.matches("input:not(:placeholder-shown)")) {
    zoom(view.top);
  } else if (press.key === "i" && !isTyping && !hasModifier) {
    invert();
  }
}

function start() {
  element("title").textContent = profile.title;
  document.title = `${profile.title} \u2013 flame graph`;
  for (const kind of [USER, INLINED, KERNEL, JIT, BROKEN]) {
    const swatch = document.createElement("i");
    swatch.style.background = shade(KINDS[kind], 0.5);
    element("legend").append(swatch, KINDS[kind].name);
  }
  events.forEach(({ name }, index) => {
    if (roots.some((root) => root.event === index)) element("event").add(new Option(name, index));
  });
  element("event").hidden = element("event").length < 2;
  showEvent();

  element("event").onchange = showEvent;
  element("thread").onchange = showThread;
  element("invert").onclick = invert;
  element("reset").onclick = () => zoom(view.top);
  element("search").oninput = () => (search(), draw());
  canvas.onclick = (pointer) => spanAt(pointer) && zoom(spanAt(pointer).box);
  canvas.onmousemove = hover;
  canvas.onmouseleave = () => hover(null);
  scroller.onscroll = () => (hover(null), draw());
  document.onkeydown = pressKey;
  new ResizeObserver(() => zoom(view.focus)).observe(scroller);
}

start();
