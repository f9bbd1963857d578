// Elements are built from nodes and never from markup, so names and labels stay text.

/** `el("a.button", {href}, ...children)`. Null and false children and attributes are left out. */
export function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  for (const child of content.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

/** Make `parent` show `content`. What is there is reused, so focus, scrolling and selection survive. */
export function show(parent, ...content) {
  patchChildren(parent, el("div", content));
}

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  wanted.forEach((node, index) => {
    const present = parent.childNodes[index];
    if (!present) parent.append(node);
    else if (present.nodeName !== node.nodeName) present.replaceWith(node);
    else if (node instanceof Element) patch(present, node);
    else if (present.data !== node.data) present.data = node.data;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(element, model) {
  for (const name of element.getAttributeNames()) {
    if (name !== "open" && !model.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  element.onclick = model.onclick;
  element.onchange = model.onchange;
  if (model.type === "checkbox") element.checked = model.checked;
  patchChildren(element, model);
}

export const card = (title, ...content) => el("section.card", el("h2", title), content);
export const empty = (...content) => el("p.empty", content);
export const note = (...content) => el("p.note", content);
export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, text);
export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);
export const notice = (tone, ...content) =>
  el(`p.notice.${tone}`, { role: tone === "bad" && "alert" }, content);
export const field = (label, control) => el("label.field", el("span", label), control);

/** Columns are `[heading, row => content, class]`. */
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const headings = columns.map(([heading, , kind]) => el("th", { scope: "col", class: kind }, heading));
  const line = (row) =>
    el(
      "tr",
      columns.map(([, cell, kind]) => el("td", { class: kind }, cell(row))),
    );
  return el(
    "div.scrolls",
    { tabindex: 0 },
    el("table", el("thead", el("tr", headings)), el("tbody", rows.map(line))),
  );
}

const pairs = (selector) => (entries) =>
  el(
    selector,
    entries
      .filter(([, value]) => value != null)
      .map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );

/** Both take `[name, value]` entries, and leave out those with no value. */
export const facts = pairs("dl.facts");
export const tiles = pairs("dl.tiles");
