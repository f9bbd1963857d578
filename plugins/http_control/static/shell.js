// What surrounds every view: the header, the theme, and the routing of the address's fragment.

import { button, el, empty, show } from "./dom.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let colours = {};

export const pageData = JSON.parse(document.getElementById("data").textContent);

/** A colour of the present theme, for canvases. */
export const colour = (name) =>
  (colours[name] ??= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));

export function setTitle(title) {
  document.title = `${title} · engine-host`;
}

/** A report shown in a sandboxed frame, as CI services show files, may not touch local storage. */
function preferences() {
  try {
    return localStorage;
  } catch {
    return {};
  }
}

function themeButton() {
  const { dataset } = document.documentElement;
  const chosen = preferences();
  const apply = () => {
    dataset.theme = chosen.theme ?? (systemIsDark.matches ? "dark" : "light");
    toggle.textContent = dataset.theme === "dark" ? "Light theme" : "Dark theme";
    colours = {};
    dispatchEvent(new Event("themechange"));
  };
  const toggle = button("", () => {
    chosen.theme = dataset.theme === "dark" ? "light" : "dark";
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
  return toggle;
}

/**
 * `tabs` are `[label, name]`, and the first is the default. The fragment `#/name/a/b` shows
 * `views[name](root, signal, "a", "b")`; the signal aborts when the view is left.
 */
export function startShell({ tabs, views, banner }) {
  const nav = el("nav", { "aria-label": "Views" });
  const main = el("main", { tabindex: -1 });
  document.body.append(
    el("header.top", el("span.brand", "engine-host"), nav, themeButton()),
    banner ?? "",
    main,
  );

  let leaving;
  function route() {
    const [name = tabs[0][1], ...parameters] = location.hash.split("/").slice(1).filter(Boolean);
    show(
      nav,
      tabs.map(([label, tab]) =>
        el("a", { href: `#/${tab}`, "aria-current": tab === name && "page" }, label),
      ),
    );
    if (leaving) {
      leaving.abort();
      main.focus();
      scrollTo(0, 0);
    }
    leaving = new AbortController();
    const root = el("div.view");
    main.replaceChildren(root);
    if (Object.hasOwn(views, name)) views[name](root, leaving.signal, ...parameters);
    else root.append(empty("There is no such view."));
  }
  addEventListener("hashchange", route);
  route();
}
