"use strict";

/** @param {HTMLElement} box a table with its filter and its count */
function enableTable(box) {
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  box.querySelector("input").addEventListener("input", (event) => {
    const words = event.target.value.toLowerCase().split(" ");
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    box.querySelector(".count").textContent = rows.filter((row) => !row.hidden).length;
  });
  const headings = [...box.querySelectorAll("th")];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...rows.toSorted((a, b) => sign * compareCells(a.cells[column], b.cells[column])));
  }));
}

/** @type {(a: HTMLElement, b: HTMLElement) => number} */
function compareCells(a, b) {
  if (a.dataset.n && b.dataset.n) return a.dataset.n - b.dataset.n;
  return a.textContent.localeCompare(b.textContent, "en", { numeric: true });
}

/** @type {(seconds: number) => string} */
function formatTime(seconds) {
  let rest = Math.round(seconds);
  let text = "";
  for (const [length, unit] of [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]]) {
    if (rest >= length) text += Math.floor(rest / length) + unit;
    rest %= length;
  }
  return text || "0s";
}

/** @param {HTMLElement} timeline shows every line's value at the time pointed at */
function enableCursor(timeline) {
  const readout = timeline.querySelector(".readout");
  const atRest = [readout, ...timeline.querySelectorAll("output")].map((element) => [element, element.textContent]);
  for (const plot of timeline.querySelectorAll(".plot")) {
    const point = (event) => {
      const box = plot.getBoundingClientRect();
      const share = Math.min(1, Math.max(0, (event.clientX - box.left) / box.width));
      timeline.style.cssText = "--pointing: block; --cursor: " + 100 * share + "%";
      readout.textContent = "values at " + formatTime(share * timeline.dataset.seconds);
      timeline.querySelectorAll("figure").forEach((figure) => showValues(figure, share));
    };
    plot.addEventListener("pointermove", point);
    plot.addEventListener("pointerdown", point);
    plot.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "touch") return; // a lifted finger leaves the values up
      timeline.style.cssText = "";
      for (const [element, text] of atRest) element.textContent = text;
    });
  }
}

/** @type {(figure: HTMLElement, share: number) => void} */
function showValues(figure, share) {
  const outputs = figure.querySelectorAll("output");
  figure.querySelectorAll("polyline").forEach((line, i) => {
    const point = [...line.points].findLast((p) => p.x <= 1000 * share);
    outputs[i].textContent = point ? Number((figure.dataset.top * (1 - point.y / 1000)).toPrecision(3)) : "-";
  });
}

document.querySelectorAll(".table").forEach(enableTable);
document.querySelectorAll("#timeline").forEach(enableCursor);
