// Names come from users' data, so they reach the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en-US");
const figure = (number) => number.toLocaleString("en-US", { maximumSignificantDigits: 6 });
const withSign = (number) => `${number > 0 ? "+" : ""}${figure(number)}`;
const sentences = (...parts) => parts.filter(Boolean).join(" ");
const { wording } = data;
const [BLUE, ORANGE] = data.palette;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function table(headers, rows) {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const head = headers.length ? [html("thead", {}, row("th", headers))] : [];
  return html("table", {}, head, html("tbody", {}, rows.map((cells) => row("td", cells))));
}

const ruler = document.createElement("canvas").getContext("2d");
function widest(texts, weight = "normal") {
  ruler.font = `${weight} 12px system-ui, sans-serif`;
  return texts.reduce((most, text) => Math.max(most, ruler.measureText(text).width), 0);
}

// Learning curves

/** Round values, about `wanted` of them, that span low to high. */
function ticks(low, high, wanted) {
  const rough = (high - low) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / gap);
  return Array.from({ length: Math.ceil(high / gap) - first + 1 }, (_, i) => (first + i) * gap);
}

/** Returns the figure, and a function that moves its mark to a step. */
function curve({ title, lines, across = "Step", span, diagonal }, width) {
  const values = lines.flat().map(([, value]) => value).sort((a, b) => a - b);
  const [least, most] = diagonal ? span : [values[0], values.at(-1)];
  const room = Math.max(0, 0.01 * (Math.abs(most) || 1) - (most - least));
  const levels = ticks(least - room, most + room, 5);
  const [first, last] = span ?? [data.leaves[0].step, data.leaves.at(-1).step];
  const [left, right, top, bottom] = [widest(levels.map(figure)) + 10, width - 35, 10, 190];
  const x = (step) => left + ((right - left) * (step - first)) / (last - first || 1);
  const y = (value) => bottom - ((bottom - top) * (value - levels[0])) / (levels.at(-1) - levels[0]);
  const steps = ticks(first, Math.max(last, first + 1), width / 110).filter(
    (step) => first <= step && step <= last && Number.isInteger(step),
  );
  const now = svg("line", { class: "now", y1: top, y2: bottom });
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} 230`, role: "img", "aria-label": span ? title : `${title} over training` },
    levels.flatMap((level) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(level), y2: y(level) }),
      svg("text", { x: left - 6, y: y(level), "text-anchor": "end" }, figure(level + 0)),
    ]),
    steps.map((step) => svg("text", { x: x(step), y: 204, "text-anchor": "middle" }, count(step))),
    svg("text", { x: (left + right) / 2, y: 222, "text-anchor": "middle" }, across),
    span ? [] : now,
    diagonal ? svg("line", { class: "grid", x1: x(first), x2: x(last), y1: y(first), y2: y(last) }) : [],
    lines.map((points) =>
      svg("path", {
        // The closing stroke of no length makes a dot of a lone point.
        d: `M${points.map(([step, value]) => `${x(step)},${y(value)}`).join("L")}h0`,
        stroke: BLUE,
        "stroke-width": points.length > 1 ? 2 : 8,
        "stroke-linecap": "round",
        "stroke-linejoin": "round",
      }),
    ),
  );
  const mark = (step) => fill(now, { x1: x(step), x2: x(step) }, []);
  return [html("figure", {}, html("h3", {}, title), drawing), mark];
}

// Hypergraphs

const [ROW, BOX, ARROW, HEADING, FAINT] = [24, 19, 8, 26, "#c4c4c4"];
// A line that runs against the layers lies this much lower, clear of the others' ends.
const BACKWARD = 5;

/** Columns and gaps in turn, wide and high enough for each of the diagrams. */
function measure(diagrams) {
  const widths = [];
  const height = ROW * Math.max(...diagrams.map(({ rows }) => rows));
  for (const { titles, columns, gaps } of diagrams) {
    const strips = columns.flatMap((column, i) => (gaps[i] ? [column, gaps[i]] : [column]));
    strips.forEach((boxes, i) => {
      const title = i % 2 ? 0 : widest([titles[i / 2]], "bold");
      const width = Math.max(title, widest(boxes.map((box) => box.label))) + 16;
      widths[i] = Math.max(widths[i] ?? 0, width);
    });
  }
  const wanted = Math.min(Math.max(height / (0.75 * widths.length + 1), 120), 260);
  // Shorter lines are better than the smaller text of a picture that is wider than the page.
  const spare = byId("rules").clientWidth - 4 - widths.reduce((sum, width) => sum + width);
  const reach = Math.max(Math.min(wanted, spare / (widths.length - 1)), 50);
  let left = 2;
  const strips = widths.map((width) => {
    const strip = { left, right: left + width, middle: left + width / 2 };
    left += width + reach;
    return strip;
  });
  return { strips, width: strips.at(-1).right + 2, height };
}

function hypergraph({ titles, columns, gaps, caption, highlights, signed, quantity: own }, { strips, width, height }) {
  const y = (row, boxes) => HEADING + (height * (row + 0.5)) / boxes.length;
  const quantity = own || (signed ? "lead" : "h");
  const heading = (strip, text) => svg("text", { class: "title", x: strip.middle, y: 10 }, text);
  const box = (kind, strip, level, label, tip, shape) =>
    svg(
      "g",
      { class: kind },
      svg("title", {}, tip),
      svg("rect", { x: strip.left, y: level - BOX / 2, width: strip.right - strip.left, height: BOX, ...shape }),
      svg("text", { x: strip.middle, y: level }, label),
    );
  const named = (clips) => clips.map(([column, row]) => columns[column][row].name).sort().join(" + ");

  function links({ tail, head }, own, level, color) {
    return [...tail, ...head].flatMap(([column, row, via], i) => {
      const [isHead, way] = [i >= tail.length, 2 * column > own ? 1 : -1];
      const sides = ({ left, right }) => (way > 0 ? [left, right] : [right, left]);
      const lower = way > 0 === isHead ? 0 : BACKWARD;
      const [end, to] = [sides(strips[2 * column])[0], y(row, columns[column]) + lower];
      const stop = isHead ? end - way * ARROW : end;
      const passed = via.flatMap((share, n) =>
        sides(strips[own + way * (n + 1)]).map((x) => [x, HEADING + height * share]),
      );
      const route = [[sides(strips[own])[1], level + lower], ...passed, [stop, to]];
      const bends = route.slice(1).map(([x, at], n) => {
        const middle = (route[n][0] + x) / 2;
        return `C${middle},${route[n][1]} ${middle},${at} ${x},${at}`;
      });
      const points = `${end},${to} ${stop},${to - 4} ${stop},${to + 4}`;
      const arrow = isHead ? [svg("polygon", { points, fill: color })] : [];
      return [svg("path", { d: `M${route[0]}${bends.join("")}`, stroke: color }), ...arrow];
    });
  }

  const edges = gaps.flatMap((gap, number) => {
    const strip = strips[2 * number + 1];
    const strength = (h) => (signed ? Math.abs(h) : h);
    const values = [0, ...gap.map((junction) => strength(junction.h))];
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return gap.map((junction, row) => {
      const { tail, head, h, label, on_path: onPath } = junction;
      const color = onPath ? ORANGE : highlights ? FAINT : junction.color;
      const thickness = onPath ? 3.2 : (0.7 + (2 * (strength(h) - low)) / (high - low || 1)) / (highlights ? 1.5 : 1);
      const style = { class: onPath ? "links path" : "links", "stroke-width": thickness };
      const tip = `${named(tail)} → ${named(head)}\n${quantity} = ${figure(h)}`;
      return {
        onPath,
        clips: [...tail, ...head].map(([column, row]) => `${column},${row}`),
        lines: svg("g", style, links(junction, 2 * number + 1, y(row, gap), color)),
        junction: box("junction", strip, y(row, gap), label, tip, { rx: BOX / 2, stroke: color }),
      };
    });
  });

  const size = { width, height: height + HEADING, viewBox: `0 0 ${width} ${height + HEADING}` };
  const drawing = svg("svg", { class: "hypergraph", role: "img", "aria-label": caption, ...size });
  function follows(element, isFollowed) {
    const show = (on) => {
      drawing.classList.toggle("following", on);
      for (const edge of edges)
        for (const part of [edge.lines, edge.junction])
          part.classList.toggle("followed", on && isFollowed(edge));
    };
    element.addEventListener("pointerenter", () => show(true));
    element.addEventListener("pointerleave", () => show(false));
    return element;
  }
  const clips = columns.flatMap((column, number) =>
    column.map(({ label, name, excited }, row) => {
      const kind = excited ? "clip excited" : "clip";
      const clip = box(kind, strips[2 * number], y(row, column), label, name, { rx: 3 });
      return follows(clip, (edge) => edge.clips.includes(`${number},${row}`));
    }),
  );
  fill(drawing, {}, [
    titles.map((title, number) => heading(strips[2 * number], title)),
    gaps.map((gap, number) => heading(strips[2 * number + 1], gap.length ? quantity : "")),
    [...edges].sort((a, b) => a.onPath - b.onPath).map((edge) => edge.lines),
    edges.map((edge) => follows(edge.junction, (other) => other === edge)),
    clips,
  ]);
  return [drawing, html("figcaption", {}, caption)];
}

// The sections

const shownBlock = ({ title, headers, rows }) =>
  rows.length ? [html("h3", {}, title), table(headers, rows)] : [html("p", {}, title)];

/** Says at the page's end how to get what it lacks. */
const advise = (text) => byId("missing").append(html("p", {}, text));

function showAccuracy() {
  const { charts, blocks } = data.accuracy;
  byId("accuracy").hidden = !blocks.length;
  byId("accuracy-heading").textContent = wording.measures;
  for (const { title, across, points, has_diagonal: diagonal } of charts) {
    const span = [0, diagonal ? 100 : points.at(-1)[0]];
    byId("charts").append(curve({ title, lines: [points], across, span, diagonal }, 400)[0]);
  }
  byId("measures").append(...blocks.flatMap(shownBlock));
}

function showHistory() {
  const { curves, leaves } = data;
  const slides = leaves.length > 1;
  byId("learning").hidden = !curves.length;
  byId("memory").hidden = !leaves.length;
  if (!curves.length && wording.learns)
    advise(
      slides
        ? "No rewards were recorded. For a learning curve, give record_leaf its reward=."
        : "For a learning curve and a slider over time, train with --history, or history=True.",
    );
  if (!leaves.length) return;
  const drawn = curves.map((each) => curve(each, curves.length > 1 ? 400 : 730));
  byId("curves").append(...drawn.map(([element]) => element));
  const varies = new Set(leaves.map((leaf) => leaf.policy)).size > 1;
  byId("curve-note").textContent = sentences(
    "Each point is a mean since the one before.",
    slides && "The line marks the slider's time.",
    wording.curves,
    varies && "Training went in stages with different β, and the curve jumps between them.",
  );

  const end = leaves.at(-1);
  const followed = leaves.filter(({ final }) => final.length).map(({ final }) => ({
    ...end,
    caption: "The hyperedges of the last picture, with their h-values at this step.",
    gaps: end.gaps.map((gap, i) => gap.map((junction, j) => ({ ...junction, ...final[i][j] }))),
  }));
  // One frame for all leaves keeps the picture still while the slider moves.
  const frame = measure([...leaves, ...followed]);
  const slider = byId("slider");
  const show = () => {
    const leaf = leaves[slider.valueAsNumber];
    byId("step").textContent = `Step ${count(leaf.step)}${varies ? `, ${leaf.policy}` : ""}`;
    slider.setAttribute("aria-valuetext", byId("step").textContent);
    byId("leaf").replaceChildren(...hypergraph(byId("follow").checked ? followed[slider.value] : leaf, frame));
    for (const [, mark] of drawn) mark(leaf.step);
  };
  slider.max = leaves.length - 1;
  slider.value = slider.max;
  slider.addEventListener("input", show);
  byId("follow").addEventListener("change", show);
  byId("follow").parentElement.hidden = !followed.length;
  byId("memory-note").textContent = sentences(
    wording.memory,
    slides && wording.slider,
    end.gaps.flat().length && "Point at a junction or a clip to follow its lines.",
  );
  byId("time").hidden = !slides;
  show();
}

function showChains() {
  const { observations, suggested } = data;
  const options = "--observation or --table, or observations=";
  byId("chains").hidden = !observations.length;
  if (!observations.length) return advise(`For explained decisions, write the report with ${options}.`);
  byId("chain-heading").textContent = wording.heading;
  byId("chain-note").textContent = sentences(
    wording.learns && "This explains the agent as it was at the end of training.",
    wording.explanation,
    suggested && `${wording.suggested} Choose your own with ${options}.`,
  );
  const choice = byId("observation");
  // A long list would be wider than the screen.
  const short = (text) => (text.length > 170 ? `${text.slice(0, 100)}…${text.slice(-69)}` : text);
  choice.append(...observations.map(({ label }) => html("option", {}, short(label))));
  const show = () => {
    const chosen = observations[choice.selectedIndex];
    byId("explanation").replaceChildren(...chosen.blocks.flatMap(shownBlock));
    byId("walk").replaceChildren(...hypergraph(chosen, measure([chosen])));
  };
  choice.addEventListener("change", show);
  show();
}

function showRules() {
  const { total, columns, clips, rows, note, reading } = data.rules;
  const worded = (end, text) => ({ ...end, text, folded: text.toLowerCase() });
  const ends = data.rules.ends.map((held) => {
    const sorted = held.map((clip) => clips[clip]).sort();
    return worded({ held, sorted }, sorted.join(" + ") || "always");
  });
  const condition = (end) => worded(end, end.held.length ? `if ${end.sorted.join(" and ")}` : "otherwise");
  const denied = (end) => worded(end, `not ${end.text}`);
  const rules = rows.map(([tail, head, ...figures]) => ({
    tail: reading === "ordered" ? condition(ends[tail]) : ends[tail],
    head: reading === "signed" && figures[columns.indexOf("h")] < 0 ? denied(ends[head]) : ends[head],
    figures,
  }));
  const formats = {
    order: count,
    steps: String,
    h: columns.includes("precision") ? (h) => h.toFixed(4) : figure,
    lead: withSign,
    probability: (share) => `${share.toFixed(1)}%`,
    precision: (share) => (share === null ? "" : `${share.toFixed(1)}%`),
    support: count,
    classes: (text) => html("div", { class: "classes" }, text),
  };
  // A tail that holds a whole picture would fill the screen.
  const told = ({ tail, head }) => {
    const text = `${tail.text} → ${head.text}`;
    if (!columns.includes("lead") || tail.held.length <= 16) return text;
    const brief = `${tail.sorted.slice(0, 3).join(" + ")} + ${count(tail.held.length - 3)} more clips`;
    return html("details", {}, html("summary", {}, `${brief} → ${head.text}`), text);
  };
  const cells = (rule) => [...rule.figures.map((value, i) => formats[columns[i]](value)), told(rule)];
  const when = wording.learns ? " at the end of training" : "";
  byId("rule-note").textContent = sentences(
    !total
      ? "No hyperedge has learned anything."
      : rows.length < total
        ? `These are the strongest ${count(rows.length)} of ${count(total)} rules${when}.`
        : `These are the rules${when}, ${wording.rule_order}.`,
    note,
  );
  byId("finder").hidden = byId("rule-table").hidden = !total;

  // A clip's whole name means that clip: "obs=1" does not find "obs=12".
  const names = clips.map((clip) => clip.toLowerCase());
  const matcher = (word) => {
    if (["", "→", "->"].includes(word) && !names.includes(word)) return () => true;
    const holds = names.includes(word)
      ? ({ held }) => held.some((clip) => names[clip] === word)
      : ({ folded }) => folded.includes(word);
    return ({ tail, head }) => holds(tail) || holds(head);
  };

  let [found, shown] = [rules, 0];
  const more = () => {
    shown = Math.min(Math.max(2 * shown, 50), found.length);
    byId("rule-table").replaceChildren(table([...columns, "rule"], found.slice(0, shown).map(cells)));
    byId("matches").textContent = `${count(found.length)} of ${count(rules.length)} rules`;
    byId("more").hidden = shown === found.length;
  };
  byId("search").addEventListener("input", (event) => {
    const tests = event.target.value.toLowerCase().split(/\s+/).map(matcher);
    [found, shown] = [rules.filter((rule) => tests.every((test) => test(rule))), 0];
    more();
  });
  byId("more").addEventListener("click", more);
  more();
}

byId("facts").textContent = data.facts.join(" · ");
showAccuracy();
showHistory();
showChains();
showRules();
for (const heading of document.querySelectorAll("section:not([hidden]) > h2"))
  document.querySelector("nav").append(html("a", { href: `#${heading.parentElement.id}` }, heading.textContent), " ");
