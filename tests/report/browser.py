"""What a reader would see in a page, measured in the browser."""

from gpubench.report.contents import Contents
from gpubench.report.page import write_page
from gpubench.results.settings import comparable

WIDE, PHONE = 1366, 390

DRAWN = """() => [...document.querySelectorAll(".chart")].every((chart) =>
  chart.ariaBusy === "false" && chart.querySelector("svg").clientWidth === chart.clientWidth)"""

FLAWS = """() => {
  const flaws = [], page = document.documentElement, box = (node) => node.getBoundingClientRect();
  if (page.scrollWidth > page.clientWidth) flaws.push("the page scrolls sideways");
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  for (const chart of document.querySelectorAll(".chart")) {
    const flaw = (what) => flaws.push(`${chart.parentNode.querySelector("h2").innerText}: ${what}`);
    const frame = box(chart);
    // The boxes of slanted labels overlap where their letters do not.
    const isSlanted = (text) => Math.abs(text.getCTM().a * text.getCTM().b) > 0.1;
    const isDrawn = (text) => box(text).width && !text.closest(".hoverlayer");
    const texts = [...chart.querySelectorAll("text")].filter(isDrawn);
    const boxes = texts.map(box);
    texts.forEach((text, i) => {
      const { left, right, top, bottom } = boxes[i];
      const outside = [frame.left - left, right - frame.right, frame.top - top];
      if (Math.max(...outside, bottom - frame.bottom) > 2)
        flaw(`"${text.textContent}" is cut off`);
      for (let j = 0; j < i; j++)
        if (!(isSlanted(text) && isSlanted(texts[j])) && overlap(boxes[i], boxes[j]))
          flaw(`"${text.textContent}" overprints "${texts[j].textContent}"`);
    });
    for (const panel of chart.querySelectorAll(".nsewdrag"))
      if (box(panel).width < 130) flaw(`a panel is ${Math.round(box(panel).width)} px wide`);
  }
  return flaws;
}"""


def wait_until_drawn(page):
    page.wait_for_function(DRAWN)


def flaws(page, width):
    """What is cut off, overprinted or squeezed at this width."""
    page.set_viewport_size({"width": width, "height": 800})
    wait_until_drawn(page)
    return page.evaluate(FLAWS)


def drawn_figures(page):
    return page.locator(".figure:has(.main-svg .trace, .main-svg .hm) h2").all_inner_texts()


def page_of(frame, path):
    """The page of made-up results."""
    headers = {run: {"study": {}, "machine": {}} for run in frame["run"].unique()}
    return write_page(Contents(comparable(frame), headers, None, None), path)


def listed_rows(page):
    """The rows on show in the long table, each as a dictionary."""
    return page.evaluate("""() => {
      const names = [...document.querySelectorAll("#cells th button")].map((b) => b.textContent);
      return [...document.querySelectorAll("#cells tbody tr")].map((row) =>
        Object.fromEntries([...row.cells].map((cell, i) => [names[i], cell.textContent])));
    }""")


def listed_count(page):
    return int(page.locator("#cells output").inner_text().split(" of ")[1].replace(",", ""))
